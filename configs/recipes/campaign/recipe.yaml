description:
  en: What a campaign did to its own metrics and guardrails, and what else was going on.
  zh: 活动对目标指标和护栏指标的效果，以及同期的其他因素。
campaign: true
drill:
  - role: hierarchy
  - like: [region, area, 大区, 区域]
  - like: [city, store, 城市, 门店]
  - like: [channel, platform, source, 渠道, 平台, 来源]
evidence:
  - like: [rain, rainfall, precipitation, snow, temperature, 降雨, 降水, 气温]
  - like: [supply, capacity, stock, inventory, competitor, 运力, 供给, 库存, 竞品]
style: full
