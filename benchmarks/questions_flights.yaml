# Model-labelled. benchmarks/questions.py says what a label is, and which day is today.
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
