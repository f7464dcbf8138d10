# Model-labelled, and written after the grammar, in the voices of a manager, an analyst, and people in a hurry.
flights: |
  Hi! Could you tell me how many flights got cancelled in the month of December? | cancelled | | 2013-12
  I'm curious which airline was the most punctual in June, by mean delay | refuse
  ua cancellations jan | cancelled | | 2013-01 | carrier = 'UA'
  What's our cancellation rate been like so far this month? | cancel_rate | | 2013-12-01..2013-12-17
  Break down the number of departures by origin airport for the second quarter | flights | origin | 2013-04..2013-06
  Which five destinations received the most flights? | flights | dest | | | order by flights desc limit 5
  Give me a month-by-month view of miles flown | miles_flown | month
  how does JFK compare to EWR on mean delay? | mean_delay | origin | | origin != 'LGA'
  What was the total distance flown by DL between March 1 and March 15? | miles_flown | | 2013-03-01..2013-03-15 | carrier = 'DL'
  # of flights out of LGA yesterday | flights | | 2013-12-17 | origin = 'LGA'
  On which date did we see the most cancellations? | cancelled | day | | | order by cancelled desc limit 1
  Did the cancellation rate go up or down in November compared with October? | cancel_rate | | 2013-11 vs 2013-10
  I need the median departure delay for every carrier other than UA | median_delay | carrier | | carrier != 'UA'
  planes used by B6 in 2013 | aircraft | | 2013 | carrier = 'B6'
  how windy was it at JFK in March | wind | | 2013-03 | origin = 'JFK'
  What was the average humidity each month? | humidity | month
  List carriers whose cancel rate is under 1% | cancel_rate | carrier | | | where cancel_rate < 0.01
  Number of flights on the 4th of July | flights | | 2013-07-04
  flights over the past 2 weeks, per day | flights | day | 2013-12-04..2013-12-17
  Which quarter was the worst for delays on average? | mean_delay | quarter | | | order by mean_delay desc limit 1
  how many different planes did each airline fly | aircraft | carrier
  what's the avg stage length for flights leaving EWR | stage_length | | | origin = 'EWR'
  Cancellation rate for AA, DL and UA, broken out by airline | cancel_rate | carrier | | carrier in ('AA', 'DL', 'UA')
  can I get the weekly flight count for October | flights | week | 2013-10
  Show the 3 least popular destinations by flights from LGA | flights | dest | | origin = 'LGA' | qualify rank() over (order by flights) <= 3
  mean delay in July >> how about at LGA specifically? | mean_delay | | 2013-07 | origin = 'LGA'
  flights by carrier in May >> sort it descending | flights | carrier | 2013-05 | | order by flights desc, carrier
  cancellations in Feb >> break that down by day | cancelled | day | 2013-02
  What counts as a cancelled flight? | define | cancelled
  What made the cancellation rate so high on Feb 9? | why | cancel_rate | 2013-02-09
  How many flights arrived late? | refuse
  average arrival delay by carrier | refuse
  Which plane flew the most flights? | refuse
  flights in the morning | refuse
  percentage of on-time flights | refuse
  90th percentile of delay | refuse
  How many flights had a delay over 60 minutes? | refuse
  麻烦看下7月份各机场的降水量 | precipitation | origin | 2013-07
  去年的航班数 | refuse
  UA在3月一共飞了多少个航班 | flights | | 2013-03 | carrier = 'UA'
  今年哪个月取消的航班最多 | cancelled | month | 2013-01-01..2013-12-17 | | order by cancelled desc limit 1
  平均延误最严重的三家航空公司 | mean_delay | carrier | | | order by mean_delay desc limit 3
  2月4号到10号每天的取消率是多少啊 | cancel_rate | day | 2013-02-04..2013-02-10
  飞LAX的航班有几班 | flights | | | dest = 'LAX'
  JFK跟LGA比，哪个取消率高 | cancel_rate | origin | | origin != 'EWR'
  四季度按航司统计飞行里程 | miles_flown | carrier | 2013-10..2013-12
  8月比7月航班数多了还是少了 | flights | | 2013-08 vs 2013-07
  延误超过一小时的航班有多少 | refuse
freight: |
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
shop: |
  How much revenue did we make last month? | revenue | | 2025-05
  What were total sales by country in 2024? | refuse
  Which product category generated the most revenue in Q1 2025? | revenue | product_category | 2025-01..2025-03 | | order by revenue desc limit 1
  number of orders paid with PayPal | orders | | | payment_method = 'PayPal'
  How many customers did we have in Germany this year? | distinct_customer_id | | 2025-01-01..2025-06-17 | country = 'Germany'
  what's the average rating per category | rating | product_category
  Show revenue and quantity for Electronics by quarter | revenue quantity | quarter | | product_category = 'Electronics'
  return rate for clothing | returned_rate | | | product_category = 'Clothing'
  How many orders got returned in April? | returned | | 2025-04
  How much did we spend on shipping cost last week? | shipping_cost | | 2025-06-09..2025-06-15
  top two countries by number of orders | orders | country | | | order by orders desc limit 2
  How did revenue in May compare with the same month last year? | revenue | | 2025-05 vs 2024-05
  revenue from store 12 in March 2024 | revenue | | 2024-03 | store = 12
  orders for all countries except Japan and France | orders | | | country not in ('Japan', 'France')
  medium priority orders per month in 2025 | orders | month | 2025 | priority = 'Medium'
  What proportion of orders are high priority? | orders | priority | | | select orders, orders / sum(orders) over () as orders_share from t qualify priority = 'High'
  which payment methods do we have | orders | payment_method | | | select payment_method from t
  our best month for revenue | revenue | month | | | order by revenue desc limit 1
  bank transfer revenue yesterday | revenue | | 2025-06-17 | payment_method = 'bank transfer'
  total quantity ordered in the United Kingdom | quantity | | | country = 'United Kingdom'
  Which stores had over 6000 orders? | orders | store | | | where orders > 6000
  revenue in the first half of 2024 | revenue | | 2024-01..2024-06
  Books vs Electronics: revenue last quarter | revenue | product_category | 2025-01..2025-03 | product_category in ('Books', 'Electronics')
  revenue by country >> just for last month | revenue | country | 2025-05
  orders in France last week >> and in Japan? | orders | | 2025-06-09..2025-06-15 | country = 'Japan'
  rating by store >> what was the revenue in January 2025? | revenue | | 2025-01
  revenue in Canada | refuse
  average quantity per order | refuse
  net revenue | refuse
  orders with a rating of 5 | refuse
  orders with revenue above 100 | refuse
  revenue from returned orders | refuse
  new customers last month | refuse
  median revenue | refuse
  total rating | refuse
  上个月Japan的revenue是多少 | revenue | | 2025-05 | country = 'Japan'
  2024年每个季度的orders | orders | quarter | 2024
  哪个国家的rating最高 | rating | country | | | order by rating desc limit 1
  7号门店今年的revenue | revenue | | 2025-01-01..2025-06-17 | store = 7
  5月revenue同比 | revenue | | 2025-05 vs 2024-05
