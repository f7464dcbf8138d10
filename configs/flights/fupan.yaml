# fupan's flights demo: every flight that left New York in 2013. CREDIT.txt says where the data is from.
timezone: America/New_York
language: en

tables:
  flights:
    description: One scheduled departure.
    source: flights.parquet
    time: scheduled_at
    key: [scheduled_at, carrier, flight]
    joins: {airports: dest}
    dimensions: [origin, carrier, dest, {tail_known: "tailnum is not null"}]
    hierarchy: [origin, carrier, dest]
    coordinates: {dest: [airports.lat, airports.lon]}
    ranges: {dep_delay: [-60, 1440]}
  weather:
    description: One hourly reading at an airport.
    source: weather.parquet
    time: observed_at
    key: [observed_at, origin]
    dimensions: [origin]
    ranges: {wind_speed: [0, 150]}
  airports:
    description: One destination airport.
    source: airports.parquet
    key: faa

metrics:
  flights:
    label: Flights
    description: Scheduled departures, cancelled ones included.
    table: flights
    sql: count(*)
    owner: Network planning
    synonyms: [departures, scheduled flights, 航班数]
  cancelled:
    label: Cancelled flights
    description: Scheduled departures with no departure time.
    table: flights
    sql: count(*) filter (dep_time is null)
    better: lower
    owner: Operations control
    synonyms: [cancellations, 取消航班数, 取消数]
    evidence: [precipitation, visibility, humidity, wind]
  cancel_rate:
    label: Cancellation rate
    description: The share of scheduled departures that were cancelled.
    sql: cancelled / flights
    unit: percent
    better: lower
    owner: Operations control
    synonyms: [取消率]
    evidence: [precipitation, visibility, humidity, wind]
    reference:  # Stands in for a metric platform.
      label: figures computed separately with pandas
      source: reference_by_pandas.csv
      time: day
      value: cancel_rate
      numerator: cancelled
      denominator: flights
    retired:
      - sql: count(*) filter (arr_delay is null) / count(*)
        reason: It counted diverted flights as cancelled.
  median_delay:
    label: Median delay
    description: The median departure delay of flights that left. Early is negative.
    table: flights
    sql: median(dep_delay)
    unit: min
    better: lower
    owner: Operations control
    synonyms: [median departure delay, 延误中位数]
    evidence: [precipitation, visibility, wind]
  mean_delay:
    label: Mean delay
    description: The mean departure delay of flights that left.
    table: flights
    sql: avg(dep_delay)
    unit: min
    better: lower
    owner: Operations control
    synonyms: [mean departure delay, 平均延误, 平均延误时间]
    evidence: [precipitation, visibility, wind]
  aircraft:
    label: Aircraft
    description: Distinct tail numbers.
    table: flights
    sql: count(distinct tailnum)
    owner: Fleet planning
    synonyms: [planes, 飞机数]
  miles_flown:
    label: Miles flown
    description: The distance of the flights that left.
    table: flights
    sql: sum(distance) filter (dep_time is not null)
    formula: (flights - cancelled) * stage_length
    unit: mi
    better: higher
    owner: Network planning
    synonyms: [distance flown, 飞行里程]
  stage_length:
    label: Stage length
    description: The mean distance of a flight that left.
    table: flights
    sql: avg(distance) filter (dep_time is not null)
    unit: mi
    owner: Network planning
    synonyms: [mean flight distance, 平均航距]

  precipitation: {description: Mean hourly rain or melted snow., table: weather, sql: avg(precip), unit: in/h, synonyms: [rainfall, 降水量]}
  visibility: {description: Mean visibility., table: weather, sql: avg(visib), unit: mi, synonyms: [能见度]}
  humidity: {description: Mean relative humidity., table: weather, sql: avg(humid) / 100, unit: percent, synonyms: [湿度]}
  wind: {description: "Median wind speed, since one reading says 1,048 mph.", table: weather, sql: median(wind_speed), unit: mph, synonyms: [wind speed, 风速]}

monitors:  # Try: fupan inspect --replay 2013-02
  cancellations: {metric: cancel_rate, by: [origin, carrier]}
