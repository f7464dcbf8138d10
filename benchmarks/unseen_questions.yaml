# Model-labelled. These were written apart from the rules, which have not been mended on them.
flights: |
  How many flights were scheduled on July 4? | flights | | 2013-07-04
  What was the cancellation rate for JFK in February? | cancel_rate | | 2013-02 | origin = 'JFK'
  Show me mean delay by carrier for last month | mean_delay | carrier | 2013-11
  Which origin had the most cancellations in 2013? | cancelled | origin | 2013 | | order by cancelled desc limit 1
  top 5 destinations by number of flights | flights | dest | | | order by flights desc limit 5
  Give me daily flights out of EWR for the first week of March | flights | day | 2013-03-01..2013-03-07 | origin = 'EWR'
  how many planes did UA use in June | aircraft | | 2013-06 | carrier = 'UA'
  median delay at LGA yesterday | median_delay | | 2013-12-17 | origin = 'LGA'
  What's the monthly cancel rate trend this year? | cancel_rate | month | 2013-01-01..2013-12-17
  Compare the cancellation rate in February with January | cancel_rate | | 2013-02 vs 2013-01
  total miles flown by DL in Q3 | miles_flown | | 2013-07..2013-09 | carrier = 'DL'
  Number of flights from JFK to LAX in August | flights | | 2013-08 | origin = 'JFK' and dest = 'LAX'
  which carrier has the lowest average delay? | mean_delay | carrier | | | order by mean_delay limit 1
  flights and cancellations per origin last week | flights cancelled | origin | 2013-12-09..2013-12-15
  What was the average visibility at JFK on Feb 8? | visibility | | 2013-02-08 | origin = 'JFK'
  Break down cancellations by carrier between Feb 7 and Feb 10 | cancelled | carrier | 2013-02-07..2013-02-10
  I'd like to see weekly departures for October | flights | week | 2013-10
  cancel rate excluding EWR in December 2013 | cancel_rate | | 2013-12 | origin != 'EWR'
  How did mean delay change from May to June? | mean_delay | | 2013-06 vs 2013-05
  Which day in March had the worst mean delay? | mean_delay | day | 2013-03 | | order by mean_delay desc limit 1
  hourly flights on 2013-11-27 | flights | hour | 2013-11-27
  stage length for AA and B6 by carrier | stage_length | carrier | | carrier in ('AA', 'B6')
  How many flights got cancelled in the last 30 days? | cancelled | | 2013-11-18..2013-12-17
  What percentage of flights were cancelled in January? | cancel_rate | | 2013-01
  Rank the origins by cancellation rate | cancel_rate | origin | | | order by cancel_rate desc
  bottom 3 carriers by flights in April | flights | carrier | 2013-04 | | order by flights limit 3
  wind speed by origin in March | wind | origin | 2013-03
  Could you pull up humidity by month for LGA? | humidity | month | | origin = 'LGA'
  How many departures did we have to ORD in the first quarter? | flights | | 2013-01..2013-03 | dest = 'ORD'
  carriers with more than 4000 flights in May | flights | carrier | 2013-05 | | where flights > 4000
  What's the busiest month by flights? | flights | month | | | order by flights desc limit 1
  median delay for each origin, September | median_delay | origin | 2013-09
  flights by origin and carrier on March 8th | flights | origin carrier | 2013-03-08
  JFK vs LGA cancel rate in July | cancel_rate | origin | 2013-07 | origin in ('JFK', 'LGA')
  What was rainfall like in June? | precipitation | | 2013-06
  How many aircraft flew out of LGA last Friday? | aircraft | | 2013-12-13 | origin = 'LGA'
  quarterly miles flown | miles_flown | quarter
  Tell me the cancellation rate of EV at EWR during 2013-02-08..2013-02-09 | cancel_rate | | 2013-02-08..2013-02-09 | carrier = 'EV' and origin = 'EWR'
  mean delay since December 1 | mean_delay | | 2013-12-01..2013-12-17
  List the ten destinations with the highest cancellation rate in February | cancel_rate | dest | 2013-02 | | order by cancel_rate desc limit 10
  flights last week compared to the week before | flights | | 2013-12-09..2013-12-15 vs 2013-12-02..2013-12-08
  cancellations in May >> and in June? | cancelled | | 2013-06
  flights by origin in July >> only UA | flights | origin | 2013-07 | carrier = 'UA'
  mean delay in August >> split that by origin | mean_delay | origin | 2013-08
  How is the cancellation rate calculated? | define | cancel_rate
  Why did cancellations spike on February 9? | why | cancelled | 2013-02-09
  What is the average ticket price to LAX? | refuse
  How many passengers flew from JFK in May? | refuse
  flights delayed by more than an hour in June | refuse
  cancellation rate for international flights | refuse
  How many flights were diverted last month? | refuse
  arrival delay by carrier | refuse
  flights in March 2015 | refuse
  Which pilot flew the most flights? | refuse
  2月份JFK的取消率是多少 | cancel_rate | | 2013-02 | origin = 'JFK'
  上个月每天的航班数 | flights | day | 2013-11
  7月的平均延误和6月比怎么样 | mean_delay | | 2013-07 vs 2013-06
  2013年哪个月的取消航班数最多 | cancelled | month | 2013 | | order by cancelled desc limit 1
  UA在第三季度的飞行里程 | miles_flown | | 2013-07..2013-09 | carrier = 'UA'
  昨天EWR的能见度 | visibility | | 2013-12-17 | origin = 'EWR'
  按carrier看上周的延误中位数 | median_delay | carrier | 2013-12-09..2013-12-15
  3月8日一共有多少航班 | flights | | 2013-03-08
  除了LGA，10月的航班数是多少 | flights | | 2013-10 | origin != 'LGA'
  5月的旅客人数 | refuse
freight: |
  昨天的订单量是多少 | orders | | 2026-03-15
  上周杭州的取消率 | cancel_rate | | 2026-03-09..2026-03-15 | city = '杭州'
  2月份各大区的成交额 | gmv | region | 2026-02
  帮我查一下3月第一周每天的单量 | orders | day | 2026-03-01..2026-03-07
  上个月流水最高的三个城市 | gmv | city | 2026-02 | | order by gmv desc limit 3
  华东大区最近7天的应答时长 | response_time | | 2026-03-09..2026-03-15 | region = '华东'
  哪个渠道的客单价最高 | ticket | channel | | | order by ticket desc limit 1
  北京和上海上周的订单量分别是多少 | orders | city | 2026-03-09..2026-03-15 | city in ('北京', '上海')
  上周取消率环比变化 | cancel_rate | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  搬家业务1月的交易额 | gmv | | 2026-01 | line = '搬家'
  今年以来每个月的司机数 | drivers | month | 2026-01-01..2026-03-15
  3月7日深圳每小时的订单量 | orders | hour | 2026-03-07 | city = '深圳'
  小程序渠道本月的下单量和取消量 | orders cancelled | | 2026-03-01..2026-03-15 | channel = '小程序'
  高峰时段的取消率是多少 | cancel_rate | | | peak
  非高峰时段上周的应答时间 | response_time | | 2026-03-09..2026-03-15 | not peak
  除了华南以外2月的单量 | orders | | 2026-02 | region != '华南'
  看下各业务线上周的成交额 | gmv | line | 2026-03-09..2026-03-15
  取消率最低的5个城市是哪些 | cancel_rate | city | | | order by cancel_rate limit 5
  2月比1月订单量涨了多少 | orders | | 2026-02 vs 2026-01
  成都2月份哪天的订单最多 | orders | day | 2026-02 | city = '成都' | order by orders desc limit 1
  过去30天GMV走势 | gmv | day | 2026-02-14..2026-03-15
  前天广州下了多少单 | orders | | 2026-03-14 | city = '广州'
  3月2日到3月8日各城市的取消率排名 | cancel_rate | city | 2026-03-02..2026-03-08 | | order by cancel_rate desc
  上周各大区各渠道的订单量 | orders | region channel | 2026-03-09..2026-03-15
  武汉上周六的降雨量 | rainfall | | 2026-03-14 | city = '武汉'
  去年12月的总交易额 | gmv | | 2025-12
  跨城订单的平均客单价 | ticket | | | line = '跨城'
  2月订单量超过5000的城市有哪些 | orders | city | 2026-02 | | where orders > 5000
  企业渠道每周的流水 | gmv | week | | channel = '企业'
  天津3月10号的接单司机数 | drivers | | 2026-03-10 | city = '天津'
  上周有多少订单被取消了 | cancelled | | 2026-03-09..2026-03-15
  请问华北地区上个月的取消率高不高 | cancel_rate | | 2026-02 | region = '华北'
  杭州市同城业务最近两周的单量 | orders | | 2026-03-02..2026-03-15 | city = '杭州' and line = '同城'
  各渠道订单量占比 | orders | channel | | | select *, orders / sum(orders) over () as orders_share from t
  应答时长最长的城市 | response_time | city | | | order by response_time desc limit 1
  统计一下2026年1月西南大区各城市的成交额 | gmv | city | 2026-01 | region = '西南'
  这个月到现在的交易额是多少 | gmv | | 2026-03-01..2026-03-15
  苏州上周和上上周的取消率对比 | cancel_rate | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08 | city = '苏州'
  App上昨天成交了多少流水 | gmv | | 2026-03-15 | channel = 'App'
  给我列一下华南各城市2月的客单价，从高到低 | ticket | city | 2026-02 | region = '华南' | order by ticket desc
  一月份单量倒数前三的城市 | orders | city | 2026-01 | | order by orders limit 3
  2026-02-14 的取消量 | cancelled | | 2026-02-14
  近三天每天的取消率 | cancel_rate | day | 2026-03-13..2026-03-15
  南京、宁波2月的订单量合计 | orders | | 2026-02 | city in ('南京', '宁波')
  按月看华中的成交额 | gmv | month | | region = '华中'
  我想知道上周订单量最大的业务线 | orders | line | 2026-03-09..2026-03-15 | | order by orders desc limit 1
  2月的赛事观众有多少 | attendance | | 2026-02
  不含搬家的话上周客单价多少 | ticket | | 2026-03-09..2026-03-15 | line != '搬家'
  重庆上个月跑了多少单 | orders | | 2026-02 | city = '重庆'
  3月上旬的订单量 | orders | | 2026-03-01..2026-03-10
  昨天整体的取消率和应答时长 | cancel_rate response_time | | 2026-03-15
  哪个大区上周的流水最少 | gmv | region | 2026-03-09..2026-03-15 | | order by gmv limit 1
  长沙最近一周的司机数 | drivers | | 2026-03-09..2026-03-15 | city = '长沙'
  2月1日至2月7日同城的交易额是多少？ | gmv | | 2026-02-01..2026-02-07 | line = '同城'
  上周各城市订单量环比 | orders | city | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  东莞的取消率每周是什么情况 | cancel_rate | week | | city = '东莞'
  全国1月份一共产生了多少订单 | orders | | 2026-01
  分渠道看一下昨天的客单价 | ticket | channel | 2026-03-15
  上周五华东的单量 | orders | | 2026-03-13 | region = '华东'
  流水排名前十的城市 | gmv | city | | | order by gmv desc limit 10
  高峰和非高峰的应答时长对比 | response_time | peak
  二月份郑州的取消量有多少 | cancelled | | 2026-02 | city = '郑州'
  一季度各月的订单量 | orders | month | 2026-01..2026-03
  佛山昨日GMV | gmv | | 2026-03-15 | city = '佛山'
  2月份取消率高于11%的城市 | cancel_rate | city | 2026-02 | | where cancel_rate > 0.11
  上周取消率最高的是哪一天 | cancel_rate | day | 2026-03-09..2026-03-15 | | order by cancel_rate desc limit 1
  昆明小程序的订单量，按周 | orders | week | | city = '昆明' and channel = '小程序'
  上周的订单量 >> 那杭州呢 | orders | | 2026-03-09..2026-03-15 | city = '杭州'
  2月各大区的取消率 >> 换成客单价 | ticket | region | 2026-02
  上周的成交额 >> 按城市拆一下 | gmv | city | 2026-03-09..2026-03-15
  各城市的订单量 >> 只看前三 | orders | city | | | order by orders desc limit 3
  北京2月的取消率 >> 1月呢？ | cancel_rate | | 2026-01 | city = '北京'
  应答时长是怎么算的 | define | response_time
  客单价的定义是什么 | define | ticket
  为什么3月7日取消率变高了 | why | cancel_rate | 2026-03-07
  上周单量下降的原因是什么 | why | orders | 2026-03-09..2026-03-15
  上周的利润是多少 | refuse
  西安昨天的订单量 | refuse
  新用户的订单量 | refuse
  下个月的订单量会是多少 | refuse
  各车型的取消率 | refuse
  司机的平均年龄 | refuse
  用了优惠券的订单有多少 | refuse
  运费超过500元的订单量 | refuse
  上周的投诉率 | refuse
  女司机数 | refuse
  把2月的订单都删掉 | refuse
  今天天气怎么样 | refuse
  杭州上周的退款金额 | refuse
  2024年的成交额 | refuse
  How many orders did we get yesterday? | orders | | 2026-03-15
  GMV by region last month | gmv | region | 2026-02
  What was the cancel rate in 杭州 last week? | cancel_rate | | 2026-03-09..2026-03-15 | city = '杭州'
  Which city had the highest average order value in February? | ticket | city | 2026-02 | | order by ticket desc limit 1
  daily orders for the past two weeks | orders | day | 2026-03-02..2026-03-15
  response time during peak hours by region | response_time | region | | peak
  How many drivers were there in January? | drivers | | 2026-01
  top 3 cities by gmv this month | gmv | city | 2026-03-01..2026-03-15 | | order by gmv desc limit 3
  week over week change in orders last week | orders | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  orders placed through the App channel on March 3 | orders | | 2026-03-03 | channel = 'App'
  Show cancelled orders by line for Feb 2026 | cancelled | line | 2026-02
  what is our gmv so far this year | gmv | | 2026-01-01..2026-03-15
  Plot the cancellation rate by week | cancel_rate | week
  Which channel brought in the least GMV? | gmv | channel | | | order by gmv limit 1
  number of orders per city on 2026-03-07 | orders | city | 2026-03-07
  average rainfall by city last weekend | rainfall | city | 2026-03-14..2026-03-15
  orders and gmv by channel, last 7 days | orders gmv | channel | 2026-03-09..2026-03-15
  Did the cancel rate go up in February compared with January? | cancel_rate | | 2026-02 vs 2026-01
  What share of orders came from each region? | orders | region | | | select *, orders / sum(orders) over () as orders_share from t
  How much GMV did 上海 generate in December? | gmv | | 2025-12 | city = '上海'
  cities where cancel rate was above 12% last week | cancel_rate | city | 2026-03-09..2026-03-15 | | where cancel_rate > 0.12
  On which day did we have the fewest orders in February? | orders | day | 2026-02 | | order by orders limit 1
  median response time by line in March | response_time | line | 2026-03
  monthly gmv for 华东 | gmv | month | | region = '华东'
  Sort the regions by orders, lowest first | orders | region | | | order by orders
  how many orders were cancelled on Mar 8 in 广州 | cancelled | | 2026-03-08 | city = '广州'
  gmv from Jan 10 through Jan 20 | gmv | | 2026-01-10..2026-01-20
  off-peak orders yesterday | orders | | 2026-03-15 | not peak
  orders last week >> and by channel? | orders | channel | 2026-03-09..2026-03-15
  gmv by city in February >> what about January | gmv | city | 2026-01
  orders in 北京 yesterday >> what is the cancel rate by region in February? | cancel_rate | region | 2026-02
  What does ticket mean? | define | ticket
  What caused the drop in orders on March 8? | why | orders | 2026-03-08
  revenue per driver by vehicle type | refuse
  How many orders came from repeat customers? | refuse
  orders with a fare above 1000 | refuse
  forecast gmv for April | refuse
  What's the on-time delivery rate? | refuse
  orders in Tokyo last week | refuse
  unpaid orders yesterday | refuse
  average response time of new drivers | refuse
  driver ratings by city | refuse
  completed orders by region | refuse
  Who is our biggest customer? | refuse
  gmv net of subsidies in March | refuse
  Send the weekly report to finance | refuse
