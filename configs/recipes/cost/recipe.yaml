description:
  en: Where last month's cost or bill changed, and whether usage changed with it.
  zh: 上月成本或账单的变化出在哪里，用量是否同步变化。
synonyms: [cost analysis, bill analysis, cost review, 成本分析, 账单分析, 费用分析]
metrics:
  - like: &cost [cost, spend, spending, bill, billed, billing, expense, 成本, 费用, 账单, 支出, 花费, 开销]
    role: total
  - like: *cost
  - unit: &money [USD, EUR, GBP, CNY, RMB, JPY, HKD, INR, CAD, AUD, $, €, £, ¥, 元, 万元, 美元]
    role: burden
  - {like: [amount, charge, fee, payable, 金额, 应付, 消费], unit: *money, role: neutral, otherwise: true}
most: 4
drill:
  - like: [provider, vendor, supplier, cloud, 厂商, 供应商]
  - like: [service, product, category, 服务, 产品, 科目, 类别]
  - like: [account, department, team, project, owner, 账号, 账户, 部门, 团队, 项目]
  - role: hierarchy
  - like: [region, zone, environment, env, 地域, 区域, 环境]
  - like: [sku, resource, instance, item, 计费项, 资源, 实例, 规格]
evidence:
  - like: [usage, quantity, hour, request, call, token, storage, traffic, 用量, 使用量, 时长, 请求, 调用, 存储, 流量]
period: last month
baseline: previous
style: monthly
