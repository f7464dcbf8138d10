# Model-labelled, and written beside the grammar. benchmarks/questions.py says what a label is, and which day is today.
flights: |
  How many flights were there in February? | flights | | 2013-02
  What was the cancellation rate at JFK last week? | cancel_rate | | 2013-12-09..2013-12-15 | origin = 'JFK'
  how many flights were cancelled from LGA on Feb 8 | cancelled | | 2013-02-08 | origin = 'LGA'
  average delay by carrier in July | mean_delay | carrier | 2013-07
  median delay for each airline | median_delay | carrier
  top 3 carriers by flights | flights | carrier | | | order by flights desc limit 3
  top 3 carriers by flights >> what about last month | flights | carrier | 2013-11 | | order by flights desc limit 3
  flights in March >> and by origin? | flights | origin | 2013-03
  mean delay by carrier in Q2 >> top 2 only | mean_delay | carrier | 2013-04..2013-06 | | order by mean_delay desc limit 2
  cancellations at JFK in May >> how many planes in June? | aircraft | | 2013-06
  which day had the highest cancel rate in 2013? | cancel_rate | day | 2013 | | order by cancel_rate desc limit 1
  which day had the highest cancel rate in 2013? >> why? | why | cancel_rate | 2013-02-09
  Show me monthly flights | flights | month
  daily cancellations between Feb 4 and Feb 10 | cancelled | day | 2013-02-04..2013-02-10
  share of flights by origin | flights | origin | | | select *, flights / sum(flights) over () as flights_share from t
  average flights per day in March | flights | | 2013-03 | | select flights / 31 as flights_per_day from t
  which carriers had more than 10,000 flights | flights | carrier | | | where flights > 10000
  how many carriers are there | flights | carrier | | | select count(*) as count from t
  flights excluding EWR and JFK on weekends | flights | | | origin = 'LGA' and isodow(ts) > 5
  delay in March >> mean | mean_delay | | 2013-03
  How is cancel rate defined? | define | cancel_rate
  what does stage length mean | define | stage_length
  JFK vs LGA cancellations | cancelled | origin | | origin != 'EWR'
  why did cancellations spike on Feb 8 | why | cancelled | 2013-02-08
  flights from JFK to LAX in Q3 | flights | | 2013-07..2013-09 | origin = 'JFK' and dest = 'LAX'
  total miles flown by UA in 2013 | miles_flown | | 2013 | carrier = 'UA'
  What percentage of flights were cancelled in January? | cancel_rate | | 2013-01
  Could you please give me flights, cancellations and the cancellation rate for yesterday? | flights cancelled cancel_rate | | 2013-12-17
  number of unique aircraft per carrier | aircraft | carrier
  flights last month vs the month before | flights | | 2013-11 vs 2013-10
  compare cancellation rate in February with January | cancel_rate | | 2013-02 vs 2013-01
  how much did flights grow from February to March? | flights | | 2013-03 vs 2013-02
  Which airline has the worst cancellation rate? | cancel_rate | carrier | | | order by cancel_rate desc limit 1
  best 5 destinations by mean delay | mean_delay | dest | | | where mean_delay is not null order by mean_delay limit 5
  which month had the fewest flights | flights | month | | | order by flights limit 1
  rank origins by median delay in December 2013, lowest first | median_delay | origin | 2013-12 | | order by median_delay
  humidity at EWR in August | humidity | | 2013-08 | origin = 'EWR'
  wind speed by month at LGA | wind | month | | origin = 'LGA'
  weekly visibility in the last 4 weeks | visibility | week | 2013-11-18..2013-12-15
  cancel_rate by origin and carrier 2013-02 | cancel_rate | origin carrier | 2013-02
  flights to ORD or ATL in the last 30 days | flights | | 2013-11-18..2013-12-17 | dest in ('ORD', 'ATL')
  hourly departures on March 8 | flights | hour | 2013-03-08
  flights by day of week | flights | day_of_week
  what's the trend of the mean delay in June | mean_delay | day | 2013-06
  how many flights did US operate in April | flights | | 2013-04 | carrier = 'US'
  AS flights year to date | flights | | 2013-01-01..2013-12-17 | carrier = 'AS'
  how many days had more than 100 cancellations? | cancelled | day | | | select count(*) as count from t where cancelled > 100
  busiest destination from EWR | flights | dest | | origin = 'EWR' | order by flights desc limit 1
  top carrier by flights at each origin | flights | origin carrier | | | qualify rank() over (partition by origin order by flights desc) = 1
  flights before March | flights | | 2013-01..2013-02
  cancellations since December 1 | cancelled | | 2013-12-01..2013-12-17
  what share of flights came from JFK | flights | origin | | | select flights, flights / sum(flights) over () as flights_share from t qualify origin = 'JFK'
  average temperature in July | refuse
  how many flights were delayed | refuse
  flights longer than 1000 miles | refuse
  total precipitation in June | refuse
  longest delay in March | refuse
  flights that were not cancelled | refuse
  flights to JFK | refuse
  passengers by carrier | refuse
  visibility by carrier | refuse
  flights in 2015 | refuse
  how many flights will there be next week | refuse
  international flights from JFK | refuse
  delete all cancelled flights | refuse
  2月的航班数是多少 | flights | | 2013-02
  上周JFK的取消率 | cancel_rate | | 2013-12-09..2013-12-15 | origin = 'JFK'
  各航司7月的平均延误 | mean_delay | carrier | 2013-07
  哪个航空公司的航班最多？ | flights | carrier | | | order by flights desc limit 1
  2013年每个月的取消航班数 | cancelled | month | 2013
  从EWR飞往SFO的航班有多少 | flights | | | origin = 'EWR' and dest = 'SFO'
  2月8日有多少航班被取消 | cancelled | | 2013-02-08
  第三季度UA和DL的飞行里程分别是多少 | miles_flown | carrier | 2013-07..2013-09 | carrier in ('UA', 'DL')
  航班数前五的目的地 | flights | dest | | | order by flights desc limit 5
  １１月ＬＧＡ的能见度 | visibility | | 2013-11 | origin = 'LGA'
  上个月航班数环比 | flights | | 2013-11 vs 2013-10
  延误中位数按出发机场拆分 | median_delay | origin
  JFK出发的航班平均航距 | stage_length | | | origin = 'JFK'
  上半年一共有多少架飞机 | aircraft | | 2013-01..2013-06
  取消率的口径是什么 | define | cancel_rate
  票价最高的航线 | refuse
  准点率是多少 | refuse
  没有取消的航班数 | refuse
freight: |
  上周订单量是多少 | orders | | 2026-03-09..2026-03-15
  昨天杭州的交易额 | gmv | | 2026-03-15 | city = '杭州'
  2月各城市的取消率 | cancel_rate | city | 2026-02
  华东大区1月的客单价 | ticket | | 2026-01 | region = '华东'
  请帮我查一下最近7天每天的单量，谢谢 | orders | day | 2026-03-09..2026-03-15
  上个月哪个城市的流水最高？ | gmv | city | 2026-02 | | order by gmv desc limit 1
  3月2日到8日按业务线看订单量和取消率 | orders cancel_rate | line | 2026-03-02..2026-03-08
  订单量前三的城市 | orders | city | | | order by orders desc limit 3
  取消率最低的5个城市 | cancel_rate | city | | | order by cancel_rate limit 5
  2月哪天订单最多 | orders | day | 2026-02 | | order by orders desc limit 1
  本月订单量走势 | orders | day | 2026-03-01..2026-03-15
  上周GMV环比 | gmv | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  2月订单量比1月增长了多少 | orders | | 2026-02 vs 2026-01
  杭州和苏州上周的总订单量 | orders | | 2026-03-09..2026-03-15 | city in ('杭州', '苏州')
  对比北京和上海的应答时长 | response_time | city | | city in ('北京', '上海')
  北京和上海哪个单量更多 | orders | city | | city in ('北京', '上海')
  除了上海以外的订单量 | orders | | | city != '上海'
  不含企业渠道的交易额 | gmv | | | channel != '企业'
  高峰时段的应答时长 | response_time | | | peak
  非高峰期上周的取消率 | cancel_rate | | 2026-03-09..2026-03-15 | not peak
  高峰和非高峰的取消率对比 | cancel_rate | peak
  各渠道订单占比 | orders | channel | | | select *, orders / sum(orders) over () as orders_share from t
  2月日均订单量 | orders | | 2026-02 | | select orders / 28 as orders_per_day from t
  各大区1月的日均交易额 | gmv | region | 2026-01 | | select region, gmv / 31 as gmv_per_day from t
  取消率超过10%的城市有哪些 | cancel_rate | city | | | where cancel_rate > 0.1
  订单量在2万单以上的城市 | orders | city | | | where orders >= 20000
  一共有多少个城市 | orders | city | | | select count(*) as count from t
  有哪些渠道 | orders | channel | | | select channel from t
  华南有哪些城市 | orders | city | | region = '华南' | select city from t
  上周杭州的单量 >> 那苏州呢 | orders | | 2026-03-09..2026-03-15 | city = '苏州'
  2月的交易额 >> 按渠道呢 | gmv | channel | 2026-02
  2月华东的交易额 >> 北京呢？ | gmv | | 2026-02 | city = '北京'
  上周各城市单量 >> 只看前五 | orders | city | 2026-03-09..2026-03-15 | | order by orders desc limit 5
  上周杭州的单量 >> 取消率呢 | cancel_rate | | 2026-03-09..2026-03-15 | city = '杭州'
  上周杭州的单量 >> 1月的客单价是多少 | ticket | | 2026-01
  上周杭州的取消率 >> 为什么 | why | cancel_rate | 2026-03-09..2026-03-15
  为什么上周取消率上升了 | why | cancel_rate | 2026-03-09..2026-03-15
  客单价是怎么算的 | define | ticket
  什么是应答时长 | define | response_time
  昨天有多少单 | orders | | 2026-03-15
  昨天取消了多少单 | cancelled | | 2026-03-15
  上周取消订单数 | cancelled | | 2026-03-09..2026-03-15
  搬家业务的平均客单价 | ticket | | | line = '搬家'
  小程序渠道按周的订单量 | orders | week | | channel = '小程序'
  每个月的接单司机数 | drivers | month
  成都今年以来的降雨量 | rainfall | | 2026-01-01..2026-03-15 | city = '成都'
  2025年12月赛事观众最多的城市 | attendance | city | 2025-12 | | order by attendance desc limit 1
  周末的订单量 | orders | | | isodow(ts) > 5
  上周三的流水 | gmv | | 2026-03-11
  3月第一周深圳的订单数 | orders | | 2026-03-01..2026-03-07 | city = '深圳'
  活动期间杭州的订单量 | orders | | 2026-03-02..2026-03-15 | city = '杭州'
  上周哪个城市订单量环比增长最多 | orders | city | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08 | | order by orders - orders_baseline desc limit 1
  各城市交易额排名 | gmv | city | | | order by gmv desc
  应答时长最差的大区 | response_time | region | | | qualify response_time = max(response_time) over ()
  分城市分渠道的单量 | orders | city channel
  昨天每小时的订单量 | orders | hour | 2026-03-15
  晚上8点到10点的订单量 | orders | | | hour(ts) in (20, 21)
  订单量最高的城市的取消率 | orders cancel_rate | city | | | order by orders desc limit 1
  杭州占华东订单量的比例 | orders | city | | region = '华东' | select orders, orders / sum(orders) over () as orders_share from t qualify city = '杭州'
  1月和2月的订单量分别是多少 | orders | month | 2026-01..2026-02
  2026-03-01至2026-03-07广州市App渠道的GMV | gmv | | 2026-03-01..2026-03-07 | city = '广州' and channel = 'App'
  订单量最高的前三天 | orders | day | | | order by orders desc limit 3
  前天的应答时长中位数 | response_time | | 2026-03-14
  近30天跨城的取消量 | cancelled | | 2026-02-14..2026-03-15 | line = '跨城'
  西南地区各城市的客单价，从高到低排序 | ticket | city | | region = '西南' | order by ticket desc
  上周的利润 | refuse
  新用户的订单量 | refuse
  西安的订单量 | refuse
  平均应答时长 | refuse
  运费超过500元的订单 | refuse
  取消订单的交易额 | refuse
  2月订单量同比 | refuse
  预测下周的单量 | refuse
  杭州和华北的单量 | refuse
  接单最多的司机是谁 | refuse
  人均订单量 | refuse
  已完成的订单数 | refuse
  今天天气怎么样 | refuse
  2月30日的单量 | refuse
  平均交易额 | refuse
  orders last week | orders | | 2026-03-09..2026-03-15
  What was the GMV in 杭州 in February? | gmv | | 2026-02 | city = '杭州'
  total gmv by region | gmv | region
  cancellation rate per channel last month | cancel_rate | channel | 2026-02
  Which city had the most orders in January? | orders | city | 2026-01 | | order by orders desc limit 1
  bottom 3 cities by gmv | gmv | city | | | order by gmv limit 3
  median response time during peak hours | response_time | | | peak
  off-peak orders yesterday | orders | | 2026-03-15 | not peak
  how many orders were cancelled on March 3rd? | cancelled | | 2026-03-03
  gmv per order across business lines | ticket | line
  how many drivers did we have each week | drivers | week
  orders week over week for last week | orders | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  How did gmv change in February? | gmv | | 2026-02 vs 2026-01
  orders by channel, February vs January | orders | channel | 2026-02 vs 2026-01
  orders excluding App | orders | | | channel != 'App'
  list the regions | orders | region | | | select region from t
  cities with a cancel rate above 9% in March | cancel_rate | city | 2026-03 | | where cancel_rate > 0.09
  average daily gmv in January 2026 | gmv | | 2026-01 | | select gmv / 31 as gmv_per_day from t
  total fare in December | gmv | | 2025-12
  orders by city last week >> only App | orders | city | 2026-03-09..2026-03-15 | channel = 'App'
  gmv in January >> and February? | gmv | | 2026-02
  gmv last week >> vs the week before | gmv | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  orders in the first week of the spring campaign | orders | | 2026-03-02..2026-03-08
  what caused the drop in orders last week? | why | orders | 2026-03-09..2026-03-15
  monthly orders with month over month growth | orders | month | | | select *, lag(orders) over (order by time) as orders_baseline from t
  average gmv | refuse
  orders per driver | refuse
  orders over 500 | refuse
  top 5 drivers by gmv | refuse
  profit margin by city | refuse
  average response time | refuse
  orders on rainy days | refuse
  hello | refuse
