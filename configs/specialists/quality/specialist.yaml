remit: >
  The dictionary's tables. Whether their rows are in, whether they are duplicated, null or out of range, and whether
  their columns changed.

operations:
  - id: freshness
    description: A table's last row, and the stretches whose rows are missing.
    builtin: freshness
    parameters: &window
      table: {}
      start: {type: time}
      end: {type: time}

  - id: checks
    description: By hour or day, a table's rows, its unique rows, the filled values of each column, and their ends.
    builtin: checks
    parameters: *window

  - id: schema_changes
    description: The changes to a table's columns that fupan has seen, and then its present columns.
    builtin: schema_changes
    rare: true
    parameters:
      table: {}

checks:
  - {takes: table, builtin: tables}
