# Model-labelled. benchmarks/questions.py says what a label is, and which day is today.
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
  老板想知道上周整体的流水是多少 | gmv | | 2026-03-09..2026-03-15
  帮忙拉一下2月份各个城市的订单量和GMV | orders gmv | city | 2026-02
  昨天单量咋样 | orders | | 2026-03-15
  深圳这个月到现在为止做了多少交易额 | gmv | | 2026-03-01..2026-03-15 | city = '深圳'
  上个月取消率最高的是哪个城市？ | cancel_rate | city | 2026-02 | | order by cancel_rate desc limit 1
  我想看看华北最近两周每天的应答时长变化 | response_time | day | 2026-03-02..2026-03-15 | region = '华北'
  按照渠道汇总一下1月份的订单数量 | orders | channel | 2026-01
  三条业务线的客单价各是多少 | ticket | line
  2026年2月，上海的同城订单有多少单 | orders | | 2026-02 | city = '上海' and line = '同城'
  交易额排在前十的城市都有哪些 | gmv | city | | | order by gmv desc limit 10
  上周的单量和上上周比增长了百分之多少 | orders | | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  去掉北京上海，其他城市的总单量 | orders | | | city not in ('北京', '上海')
  企业渠道贡献了多少GMV | gmv | | | channel = '企业'
  企业渠道的GMV占总GMV的比例 | gmv | channel | | | select gmv, gmv / sum(gmv) over () as gmv_share from t qualify channel = '企业'
  1月份平均每天有多少订单 | orders | | 2026-01 | | select orders / 31 as orders_per_day from t
  武汉3月5日的降雨量 | rainfall | | 2026-03-05 | city = '武汉'
  哪一周的订单量最低 | orders | week | | | order by orders limit 1
  二月份有多少司机接过单 | drivers | | 2026-02
  早高峰的取消率 | refuse
  高峰期各大区的取消率 | cancel_rate | region | | peak
  看一下广州和深圳2月份的客单价对比 | ticket | city | 2026-02 | city in ('广州', '深圳')
  最近一个月GMV的每周走势 | gmv | week | 2026-02-16..2026-03-15
  从3月1号开始到3月10号的取消量 | cancelled | | 2026-03-01..2026-03-10
  单量不足1万的城市 | orders | city | | | where orders < 10000
  各渠道上周的单量及环比 | orders | channel | 2026-03-09..2026-03-15 vs 2026-03-02..2026-03-08
  南京的取消率高不高 | cancel_rate | | | city = '南京'
  表现最好的城市是哪个，按GMV算 | gmv | city | | | order by gmv desc limit 1
  2月各大区单量 >> 华南的呢 | orders | | 2026-02 | region = '华南'
  2月各大区单量 >> 那1月份呢？ | orders | region | 2026-01
  上周GMV >> 分城市看看 >> 最低的三个 | gmv | city | 2026-03-09..2026-03-15 | | order by gmv limit 3
  昨天的取消率 >> 跟前天比呢 | cancel_rate | | 2026-03-15 vs 2026-03-14
  上周应答时长变长是什么原因 | why | response_time | 2026-03-09..2026-03-15
  取消率这个指标是怎么定义的？ | define | cancel_rate
  GMV包含取消的订单吗 | refuse
  上周的完单率 | refuse
  哪个司机的流水最高 | refuse
  补贴花了多少钱 | refuse
  下个月的GMV目标 | refuse
  把杭州的订单删掉 | refuse
  客单价的中位数 | refuse
  最大的一笔订单是多少钱 | refuse
  大客户的交易额 | refuse
  How much GMV did 华东 bring in over the last 30 days? | gmv | | 2026-02-14..2026-03-15 | region = '华东'
  order volume by business line, last week | orders | line | 2026-03-09..2026-03-15
  What's the split of orders between channels? | orders | channel
  which region has the slowest response time | response_time | region | | | qualify response_time = max(response_time) over ()
  Is the cancel rate higher at peak or off-peak? | cancel_rate | peak
  day by day gmv from 2026-03-01 through 2026-03-10 | gmv | day | 2026-03-01..2026-03-10
  how many orders came through the App channel in Feb? | orders | | 2026-02 | channel = 'App'
  average ticket size in 北京 | ticket | | | city = '北京'
  active drivers in 上海 | refuse
  cumulative gmv by month | refuse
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
