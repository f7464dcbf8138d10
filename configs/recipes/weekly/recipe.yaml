description:
  en: The main metrics of last week against the week before, in brief.
  zh: 上周主要指标的环比简报。
synonyms: [weekly review, weekly report, 周报, 周复盘, 周度复盘]
metrics:
  - role: watched
  - role: goal
  - {role: total, otherwise: true}
  - {role: ratio, otherwise: true}
drill:
  - role: hierarchy
  - like: [region, area, country, 大区, 区域, 国家]
  - like: [city, store, 城市, 门店]
  - like: [channel, platform, product, category, 渠道, 平台, 产品, 品类]
period: last week
baseline: previous
style: brief
