# Model-labelled, and written last.
desk: |
  上周一共有多少张工单？ | tickets | | 2026-08-31..2026-09-06
  帮我看一下四川7月份的满意度 | csat | | 2026-07 | province = '四川省'
  哪个小组的处理时长最短 | handle_time | team | | | order by handle_time limit 1
  今年每个月退换货的退款金额 | refund_amount | month | 2026-01-01..2026-09-09 | topic = '退换货'
  8月升级率环比变化多少 | escalation_rate | | 2026-08 vs 2026-07
  三组昨天处理了多少工单 | tickets | | 2026-09-09 | team = '三组'
  工单量最多的前两个来源 | tickets | source | | | order by tickets desc limit 2
  8月各省工单量 >> 换成满意度 | csat | province | 2026-08
  投诉率是多少 | refuse
  重复来电的工单量 | refuse
  What was satisfaction like for Email in July? | csat | | 2026-07 | source = 'Email'
  Give me the escalation rate for each team last quarter | escalation_rate | team | 2026-04..2026-06
  How many tickets did we resolve last week? | refuse
  weekly AHT in August | handle_time | week | 2026-08
  which province sent us the fewest tickets | tickets | province | | | order by tickets limit 1
flights: |
  How many departures did AA have out of JFK in September? | flights | | 2013-09 | carrier = 'AA' and origin = 'JFK'
  Please list the top 4 destinations by cancellations | cancelled | dest | | | order by cancelled desc limit 4
  What's the mean departure delay per month at EWR? | mean_delay | month | | origin = 'EWR'
  Compare miles flown in October with September | miles_flown | | 2013-10 vs 2013-09
  Which carrier had the lowest cancellation rate in February, ignoring HA? | cancel_rate | carrier | 2013-02 | carrier != 'HA' | qualify cancel_rate = min(cancel_rate) over ()
  how many flights took off on Nov 28 from LGA | refuse
  fuel burn by carrier | refuse
  aircraft in May >> per origin please | aircraft | origin | 2013-05
  6月DL的航班取消率 | cancel_rate | | 2013-06 | carrier = 'DL'
  全年哪一天的平均延误最高 | mean_delay | day | | | order by mean_delay desc limit 1
  10月份JFK和EWR各有多少航班 | flights | origin | 2013-10 | origin != 'LGA'
  红眼航班有多少 | refuse
freight: |
  昨日全平台GMV | gmv | | 2026-03-15
  查询天津最近14天的每日取消率 | cancel_rate | day | 2026-03-02..2026-03-15 | city = '天津'
  一月份哪个业务线客单价最贵 | ticket | line | 2026-01 | | order by ticket desc limit 1
  上个月华南各城市的接单司机数 | drivers | city | 2026-02 | region = '华南'
  排除小程序后2月的订单量 | orders | | 2026-02 | channel != '小程序'
  上周交易额较前一周涨了多少 | gmv | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  长沙上周的单量 >> 郑州呢 | orders | | 2026-03-09..2026-03-15 | city = '郑州'
  夜间订单的取消率 | refuse
  青岛上周的GMV | refuse
  What were orders and gmv for 宁波 last month? | orders gmv | | 2026-02 | city = '宁波'
  Show the five cities with the highest cancel rate in March | cancel_rate | city | 2026-03 | | order by cancel_rate desc limit 5
  response time by channel over the last two weeks | response_time | channel | 2026-03-02..2026-03-15
  orders from repeat customers | refuse
shop: |
  How much revenue came from France in April 2025? | revenue | | 2025-04 | country = 'France'
  number of customers per store | distinct_customer_id | store
  which payment method is used most often for orders | orders | payment_method | | | order by orders desc limit 1
  monthly quantity for Clothing during 2024 | quantity | month | 2024 | product_category = 'Clothing'
  What's the average rating of low priority orders? | rating | | | priority = 'Low'
  discounts given last month | refuse
