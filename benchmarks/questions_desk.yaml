# Model-labelled. benchmarks/questions.py says what a label is, and which day is today.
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
