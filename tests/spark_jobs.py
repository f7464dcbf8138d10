"""For spark-submit: an application that succeeds, and then one that meets a fare which is no number."""

from pyspark.sql import SparkSession

for name, fare in {"cities-etl": "12.50", "orders-etl": "12,50"}.items():
    spark = SparkSession.builder.appName(name).getOrCreate()
    spark.sparkContext.setLogLevel("WARN")
    print(f"Submitted {spark.sparkContext.applicationId}" if name == "orders-etl" else "", flush=True)
    try:
        spark.range(10).selectExpr(f"sum(cast(if(id = 7, '{fare}', '20') AS double))").collect()
    finally:
        spark.stop()
