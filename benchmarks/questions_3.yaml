# Model-labelled, and written after the second set was mended, in other voices and over one more workspace.
desk: |
  上个月总共进了多少工单 | tickets | | 2026-08
  昨天各小组的工单量 | tickets | team | 2026-09-09
  8月份物流类问题的满意度是多少 | csat | | 2026-08 | topic = '物流'
  广东今年的退款金额合计 | refund_amount | | 2026-01-01..2026-09-09 | province = '广东省'
  一组和二组上周的平均处理时长分别多少 | handle_time | team | 2026-08-31..2026-09-06 | team in ('一组', '二组')
  哪类问题的升级率最高？ | escalation_rate | topic | | | order by escalation_rate desc limit 1
  VIP客户的满意度 | csat | | | is_vip = 1
  非VIP的工单量 | tickets | | | is_vip = 0
  近三个月每月的升级工单数 | escalated | month | 2026-06..2026-08
  8月工单量同比怎么样 | tickets | | 2026-08 vs 2025-08
  上周有多少工单被升级了 | escalated | | 2026-08-31..2026-09-06
  按省份看满意度，从低到高排 | csat | province | | | order by csat
  夜班组P90处理时长的月度趋势 | p90_handle_time | month | | team = '夜班组'
  二季度各来源的工单占比 | tickets | source | 2026-04..2026-06 | | select *, tickets / sum(tickets) over () as tickets_share from t
  满意度最差的两个省 | csat | province | | | order by csat limit 2
  去年第四季度一共退了多少退款金额 | refund_amount | | 2025-10..2025-12
  问题类型为其他的工单有多少 | tickets | | | topic = '其他'
  这周一的工单数 | tickets | | 2026-09-07
  7月15号那天浙江省有几个坐席 | agents | | 2026-07-15 | province = '浙江省'
  给我列一下都有哪些小组 | tickets | team | | | select team from t
  Email来源8月的处理时长比7月长了多少 | handle_time | | 2026-08 vs 2026-07 | source = 'Email'
  不算内蒙古的话，整体升级率是多少 | escalation_rate | | | province != '内蒙古'
  上半年满意度 >> 各组的呢 | csat | team | 2026-01..2026-06
  8月支付问题的工单量 >> 账号呢 >> 7月呢 | tickets | | 2026-07 | topic = '账号'
  满意度怎么算的 | define | csat
  为啥8月升级率涨了 | why | escalation_rate | 2026-08-01..2026-08-31
  未解决的工单有多少 | refuse
  江苏的工单量 | refuse
  退款笔数 | refuse
  总处理时长 | refuse
  处理时长超过30分钟的工单数 | refuse
  每个坐席的工单量 | refuse
  四组的满意度 | refuse
  How many tickets came in yesterday? | tickets | | 2026-09-09
  What's our CSAT for live chat in August? | csat | | 2026-08 | source = 'Live Chat'
  average handle time by team for the last 14 days | handle_time | team | 2026-08-27..2026-09-09
  p90 handle time for phone tickets | p90_handle_time | | | source = 'Phone'
  how many cases were escalated in Q2? | escalated | | 2026-04..2026-06
  What fraction of tickets get escalated? | escalation_rate
  Which source has the best satisfaction score? | csat | source | | | order by csat desc limit 1
  ticket volume trend by week since August 3 | tickets | week | 2026-08-03..2026-09-09
  total refund amount for VIP tickets this year | refund_amount | | 2026-01-01..2026-09-09 | is_vip = 1
  Compare escalation rates for Email and Phone | escalation_rate | source | | source != 'Live Chat'
  AHT last month versus a year ago | handle_time | | 2026-08 vs 2025-08
  What was the busiest day of the week for tickets? | tickets | day_of_week | | | order by tickets desc limit 1
  how many agents worked last week | agents | | 2026-08-31..2026-09-06
  tickets and escalations by topic, month to date | tickets escalated | topic | 2026-09-01..2026-09-09
  how many refunds last month | refuse
  open tickets by team | refuse
  p95 handle time | refuse
  median handle time | refuse
  tickets per agent | refuse
  tickets from Twitter | refuse
flights: |
  Tell me the total count of departures from EWR during January 2013. | flights | | 2013-01 | origin = 'EWR'
  For each origin, what was the cancellation rate on February 8th, 2013? | cancel_rate | origin | 2013-02-08
  Which 3 carriers cancelled the most flights in Q1? | cancelled | carrier | 2013-01..2013-03 | | order by cancelled desc limit 3
  mean delay, by day, Jul 1-7 | mean_delay | day | 2013-07-01..2013-07-07
  Was March busier than April in terms of flights? | flights | month | 2013-03..2013-04
  I'd like to see miles flown for all airlines besides WN | miles_flown | | | carrier != 'WN'
  How has the median delay trended week by week over the last 8 weeks? | median_delay | week | 2013-10-21..2013-12-15
  what's the cancel rate looking like for LGA to ORD | cancel_rate | | | origin = 'LGA' and dest = 'ORD'
  number of aircraft in service at JFK | aircraft | | | origin = 'JFK'
  Visibility on Jan 30 | visibility | | 2013-01-30
  Show cancellations day before yesterday | cancelled | | 2013-12-16
  bottom three months by miles flown | miles_flown | month | | | order by miles_flown limit 3
  how many flights does VX run per month | flights | month | | carrier = 'VX'
  flights in November >> which carrier had the most? | flights | carrier | 2013-11 | | order by flights desc limit 1
  cancel rate at JFK in Feb >> same for LGA | cancel_rate | | 2013-02 | origin = 'LGA'
  flights by origin in May >> now for June | flights | origin | 2013-06
  How many flights were diverted? | refuse
  Which route is the busiest? | refuse
  cancellation rate when it rains | refuse
  flights by Boeing aircraft | refuse
  Is there a correlation between wind and delay? | refuse
  2013年2月8日当天取消了多少航班 | cancelled | | 2013-02-08
  帮我看看每个季度的平均延误时间 | mean_delay | quarter
  LGA机场12月上旬的航班量 | flights | | 2013-12-01..2013-12-10 | origin = 'LGA'
  除UA外各航司的取消率 | cancel_rate | carrier | | carrier != 'UA'
  飞行里程最长的航司是哪一家 | miles_flown | carrier | | | order by miles_flown desc limit 1
  过去30天EWR每日风速 | wind | day | 2013-11-18..2013-12-17 | origin = 'EWR'
  去往BOS的航班总数 | flights | | | dest = 'BOS'
  客座率怎么样 | refuse
freight: |
  请问一下，3月份到目前为止的订单总量是多少？ | orders | | 2026-03-01..2026-03-15
  能不能给我看看各业务线上个月的交易额分布 | gmv | line | 2026-02
  成都、重庆、昆明2月的取消率各是多少 | cancel_rate | city | 2026-02 | city in ('成都', '重庆', '昆明')
  单量最少的是哪个大区 | orders | region | | | order by orders limit 1
  上周每天小程序的GMV分别是多少 | gmv | day | 2026-03-09..2026-03-15 | channel = '小程序'
  一月份客单价比十二月份高多少 | ticket | | 2026-01 vs 2025-12
  近7日华中区域的应答时间 | response_time | | 2026-03-09..2026-03-15 | region = '华中'
  2月有哪几天取消率高于13% | cancel_rate | day | 2026-02 | | where cancel_rate > 0.13
  搬家订单一共带来了多少流水 | gmv | | | line = '搬家'
  按月份统计一下各渠道的单量吧 | orders | month channel
  3月8号上海的雨量 | rainfall | | 2026-03-08 | city = '上海'
  非华东地区的交易额 | gmv | | | region != '华东'
  单量增长最快的三个城市，上周环比 | orders | city | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08 | | order by orders / orders_baseline desc limit 3
  杭州3月2日至3月15日这两周的订单量 | orders | | 2026-03-02..2026-03-15 | city = '杭州'
  我们平台一共覆盖多少个城市 | orders | city | | | select count(*) as count from t
  2月GMV >> 只看高峰期 | gmv | | 2026-02 | peak
  各城市取消率 >> 最高的是哪个 | cancel_rate | city | | | order by cancel_rate desc limit 1
  上周单量 >> 不含App | orders | | 2026-03-09..2026-03-15 | channel != 'App'
  复购率 | refuse
  冷链业务的单量 | refuse
  下雨天的取消率 | refuse
  明天的单量 | refuse
  司机平均收入 | refuse
  Give me last week's orders and cancellations for each region | orders cancelled | region | 2026-03-09..2026-03-15
  Which channel brought in the least GMV in January? | gmv | channel | 2026-01 | | order by gmv limit 1
  what was the average order value on March 1 | ticket | | 2026-03-01
  By how much did orders fall in February relative to January? | orders | | 2026-02 vs 2026-01
  How are response times across regions? | response_time | region
  orders outside of peak hours in 深圳 | orders | | | not peak and city = '深圳'
  How many orders were completed? | refuse
  gmv target for March | refuse
shop: |
  What's the revenue for each of our stores? | revenue | store
  Which country bought the most, by quantity? | quantity | country | | | order by quantity desc limit 1
  orders placed in December 2024 | orders | | 2024-12
  What did shipping cost us in Q4 2024? | shipping_cost | | 2024-10..2024-12
  Rank product categories by return rate | returned_rate | product_category | | | order by returned_rate desc
  How many distinct customers ordered books? | distinct_customer_id | | | product_category = 'Books'
  revenue last 90 days for credit card payments | revenue | | 2025-03-20..2025-06-17 | payment_method = 'credit_card'
  mean rating in Japan vs. Germany | rating | country | | country in ('Japan', 'Germany')
  year-over-year revenue growth for Q1 2025 | revenue | | 2025-01..2025-03 vs 2024-01..2024-03
  Daily order count for the past week | orders | day | 2025-06-11..2025-06-17
  profit by store | refuse
  revenue from store 5 | refuse
  average revenue per customer | refuse
  orders without returns | refuse
