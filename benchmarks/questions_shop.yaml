# Model-labelled. benchmarks/questions.py says what a label is, and which day is today.
shop: |
  How much revenue did we make last month? | revenue | | 2025-05
  What were total sales by country in 2024? | revenue | country | 2024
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
  What's the revenue for each of our stores? | revenue | store
  Which country bought the most, by quantity? | quantity | country | | | order by quantity desc limit 1
  orders placed in December 2024 | orders | | 2024-12
  What did shipping cost us in Q4 2024? | shipping_cost | | 2024-10..2024-12
  Rank product categories by return rate | returned_rate | product_category | | | order by returned_rate desc
  How many distinct customers ordered books? | distinct_customer_id | | | product_category = 'Books'
  revenue last 90 days for credit card payments | revenue | | 2025-03-20..2025-06-17 | payment_method = 'credit_card'
  mean rating in Japan vs. Germany | rating | country | | country in ('Japan', 'Germany')
  year-over-year revenue growth for Q1 2025 | revenue | | 2025-01..2025-03 vs 2024-01..2024-03
  Daily order count for the past week | orders | day | 2025-06-11..2025-06-17
  profit by store | refuse
  revenue from store 5 | refuse
  average revenue per customer | refuse
  orders without returns | refuse
  How much revenue came from France in April 2025? | revenue | | 2025-04 | country = 'France'
  number of customers per store | distinct_customer_id | store
  which payment method is used most often for orders | orders | payment_method | | | order by orders desc limit 1
  monthly quantity for Clothing during 2024 | quantity | month | 2024 | product_category = 'Clothing'
  What's the average rating of low priority orders? | rating | | | priority = 'Low'
  discounts given last month | refuse
