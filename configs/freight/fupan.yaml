# fupan 的货运演示：模拟数据（simulated）。城市是真实的，订单、司机、天气和赛事均为程序生成。
title: 货运平台（模拟数据 simulated）
timezone: Asia/Shanghai
language: zh
holidays: CN
labels: {region: 大区, city: 城市, line: 业务线, channel: 渠道, peak: 高峰时段}

tables:
  orders:
    description: 一笔订单。
    source: orders.parquet
    time: created_at
    key: order_id
    joins: {cities: city}
    dimensions: [city, line, channel, {peak: "hour(created_at) in (8, 9, 18, 19)"}]
    hierarchy: [region, city, line]
    ranges: {fare: [0, 20000], wait_s: [0, 7200]}
  cities:
    description: 一个城市。
    source: cities.parquet
    key: city
    dimensions: [region]
    coordinates: {city: [lat, lon]}
  weather:
    description: 一个城市一小时的降雨。
    source: weather.parquet
    time: observed_at
    key: [observed_at, city]
    joins: {cities: city}
    dimensions: [city]
  supply:
    description: 一个城市一小时的在线司机数。
    source: supply.parquet
    time: observed_at
    key: [observed_at, city]
    joins: {cities: city}
    dimensions: [city]
  venues:
    description: 一个城市一天的赛事观众数。
    source: venues.parquet
    time: day
    key: [day, city]
    joins: {cities: city}
    dimensions: [city]

metrics:
  orders:
    description: 下单量，含取消的订单。
    table: orders
    sql: count(*)
    unit: 单
    better: higher
    owner: 增长运营
    synonyms: [订单量, 单量, 下单量]
  gmv:
    description: 全部订单的运费。
    table: orders
    sql: sum(fare)
    formula: orders * ticket
    unit: 元
    better: higher
    owner: 经营分析
    synonyms: [交易额, 成交额, 流水]
  ticket:
    description: 每单平均运费。
    sql: gmv / orders
    unit: 元
    better: higher
    owner: 经营分析
    synonyms: [客单价, average order value]
  cancelled:
    description: 被取消的订单，含无人接单的。
    table: orders
    sql: count(*) filter (status = 'cancelled')
    unit: 单
    better: lower
    owner: 履约运营
    synonyms: [取消量]
  cancel_rate:
    description: 被取消的订单占比。
    sql: cancelled / orders
    unit: percent
    better: lower
    owner: 履约运营
    synonyms: [取消率]
    evidence: [rainfall, peak_supply, attendance]
  response_time:
    description: 从下单到司机接单的时长中位数，不含无人接单的订单。
    table: orders
    sql: median(wait_s)
    unit: 秒
    better: lower
    owner: 履约运营
    synonyms: [应答时长, 应答时间]
    evidence: [rainfall, peak_supply, attendance]
    retired:
      - {sql: avg(wait_s), until: 2025-11-30, reason: 均值易受少数超长等待影响。}
  drivers:
    description: 接过单的司机数（去重）。
    table: orders
    sql: count(distinct driver_id)
    unit: 人
    better: higher
    owner: 运力运营
    synonyms: [接单司机数, 司机数]

  rainfall: {description: 每小时平均降雨。, table: weather, sql: avg(rain_mm), unit: mm, synonyms: [降雨量]}
  peak_supply:
    description: 高峰时段每城每小时的平均在线司机数。
    table: supply
    sql: avg(drivers) filter (hour(observed_at) in (8, 9, 18, 19))
    unit: 人
    synonyms: [高峰运力]
  attendance: {description: 当天体育赛事的观众数。, table: venues, sql: sum(attendance), unit: 人, synonyms: [赛事观众]}

campaigns:
  spring:
    period: 2026-03-02..2026-03-15
    treated: {city: [杭州, 苏州, 广州, 天津, 武汉, 成都]}
    metrics: [orders, cancel_rate, response_time]
    guardrails: [ticket]
    goal: 用司机补贴提高接单意愿，带动单量、降低取消。
    cost: 80000

monitors:  # 试试：fupan inspect --replay 2026-03-02..2026-03-15
  单量: {metric: orders, by: [city]}
  取消: {metric: cancel_rate, by: [city]}
  应答: {metric: response_time, by: [city]}

chains:
  履约: {steps: [table:orders, metric:orders, response_time, cancel_rate]}
