remit: >
  The dictionary's metrics. Whether one really moved, since when, in which segments, and what earlier cases concluded.

operations:
  - id: query
    description: A metric by time and dimensions.
    builtin: query
    parameters:
      metric: {}
      period: {description: "Days, as 2026-03-02 or 2026-03-02..2026-03-08."}
      grain: {choices: [hour, day, week, month], optional: true}
      by: {type: list, description: Dimensions., optional: true}
      where: &where {description: "Such as city=A,B;line=x.", optional: true}

  - id: drill_down
    description: The metric against like times of earlier weeks, and the segments that hold its change.
    builtin: drill_down
    parameters:
      metric: {}
      start: {type: time}
      end: {type: time}
      where: *where

  - id: past_cases
    description: Approved retrospectives and the workspace's documents that match some key words.
    builtin: past_cases
    rare: true
    parameters:
      words: {}

  - id: definition
    description: A metric's SQL, tables and dimensions.
    builtin: definition
    rare: true
    parameters:
      metric: {}

checks:
  - {takes: metric, builtin: metrics}
