remit: The inside of PostgreSQL and StarRocks. Running and slow queries, who holds and waits for locks, and loads.

operations:
  - id: running
    description: What is running now, and transactions that were left open. The longest first.
    sql:
      postgresql: |
        SELECT pid AS id, usename AS "user", state, wait_event, query AS info,
               CAST(EXTRACT(EPOCH FROM now() - CASE WHEN state = 'active' THEN query_start ELSE xact_start END) AS INT) AS time
        FROM pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()
        ORDER BY time DESC NULLS LAST
      starrocks: SHOW FULL PROCESSLIST
    rows: reply | rejectattr('command', 'eq', 'Sleep') | list
    most_rows: 2000
    columns:
      session: row.id
      user: row.user
      state: row.state
      waits_for: row.wait_event
      seconds: row.time | int
      query: row.info

  - id: slow
    description: Slow queries of the past. PostgreSQL needs pg_stat_statements, and StarRocks query profiles.
    rare: true
    sql:
      postgresql: |
        SELECT query, calls, mean_exec_time AS mean_milliseconds, max_exec_time AS longest_milliseconds
        FROM pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
        ORDER BY max_exec_time DESC
      starrocks: SHOW PROFILELIST LIMIT 50
    most_rows: 50

  - id: locks
    description: Locks that stop a table's writers or that someone waits for, each with its holder. The first cause first.
    sql:
      postgresql: |
        WITH RECURSIVE here AS (
          SELECT * FROM pg_locks WHERE database IS NULL OR database = (SELECT oid FROM pg_database WHERE datname = current_database())
        ), obstacles AS (
          SELECT pid AS holder, relation, CAST(NULL AS INT) AS waiter, CAST(NULL AS TIMESTAMPTZ) AS since FROM here
          WHERE granted AND locktype = 'relation' AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
          UNION ALL
          -- Whoever waits for a row waits for a transaction, and so for one of the tables that it is writing.
          SELECT unnest(pg_blocking_pids(w.pid)), coalesce(w.relation, t.relation), w.pid,
                 -- PostgreSQL 13 has no column waitstart.
                 coalesce(CAST(to_jsonb(w) ->> 'waitstart' AS TIMESTAMPTZ), (SELECT query_start FROM pg_stat_activity WHERE pid = w.pid))
          FROM here AS w LEFT JOIN here AS t ON w.relation IS NULL AND t.pid = w.pid AND t.mode IN ('RowExclusiveLock', 'RowShareLock')
          WHERE NOT w.granted
        ), above AS (
          SELECT inhrelid AS part, inhparent AS whole FROM pg_inherits
          UNION
          SELECT d.refobjid, r.ev_class FROM pg_depend AS d JOIN pg_rewrite AS r ON r.oid = d.objid
          WHERE d.classid = CAST('pg_rewrite' AS regclass) AND d.refclassid = CAST('pg_class' AS regclass)
        ), reach AS (
          SELECT relation, relation AS reader FROM obstacles
          UNION
          SELECT relation, whole FROM reach JOIN above ON part = reader
        ), named AS (
          SELECT c.oid, nspname || '.' || relname AS name FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
          WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
        )
        SELECT name AS relation, CAST(holder AS TEXT) AS holder, a.usename AS "user", a.state, a.query,
               count(DISTINCT waiter) AS waiting, coalesce(min(since), a.xact_start) AS since,
               CAST(EXTRACT(EPOCH FROM now() - coalesce(min(since), a.xact_start)) AS INT) AS seconds,
               (SELECT string_agg(n.name, ' ') FROM reach JOIN named AS n ON n.oid = reader WHERE reach.relation = o.relation) AS reaches
        FROM obstacles AS o JOIN named ON named.oid = o.relation LEFT JOIN pg_stat_activity AS a ON a.pid = holder
        GROUP BY name, o.relation, holder, a.usename, a.state, a.query, a.xact_start
        ORDER BY cardinality(pg_blocking_pids(holder)) > 0, seconds DESC NULLS LAST
      # The lock manager names a table or a database by its id.
      starrocks: |
        SELECT coalesce(concat(t.table_schema, '.', t.table_name), l.lock_object) AS relation, l.thread_info AS holder,
               l.lock_mode AS state, l.waiter_list AS waiters, l.start_time AS since, l.hold_time_ms DIV 1000 AS seconds
        FROM sys.fe_locks AS l LEFT JOIN information_schema.tables_config AS t ON CAST(t.table_id AS STRING) = l.lock_object
        WHERE l.lock_mode IN ('EXCLUSIVE', 'WRITE') OR l.waiter_list NOT IN ('', '[]')
        ORDER BY l.hold_time_ms DESC

  - id: loads
    description: The latest load into each table of StarRocks.
    sql:
      starrocks: |
        SELECT relation, label, state, loaded_rows, filtered_rows, started, error FROM (
          SELECT concat(db_name, '.', table_name) AS relation, label, state, sink_rows AS loaded_rows, filtered_rows,
                 create_time AS started, error_msg AS error,
                 row_number() OVER (PARTITION BY db_name, table_name ORDER BY create_time DESC) AS place
          FROM information_schema.loads
        ) AS ranked WHERE place = 1 ORDER BY started DESC
    most_rows: 2000

  - id: copies
    description: Each COPY into a table that is under way. It needs PostgreSQL 14 or later.
    sql:
      postgresql: |
        SELECT nspname || '.' || relname AS relation, p.pid AS session, p.tuples_processed AS loaded_rows, a.query_start AS started
        FROM pg_stat_progress_copy AS p JOIN pg_stat_activity AS a ON a.pid = p.pid
        JOIN pg_class AS c ON c.oid = p.relid JOIN pg_namespace AS n ON n.oid = relnamespace
        WHERE p.command = 'COPY FROM' AND p.datname = current_database()

  - id: routine_loads
    description: StarRocks's continuous loads, such as from Kafka, with why each is paused.
    sql:
      starrocks: |
        SELECT concat(db_name, '.', table_name) AS relation, name, state, pause_time AS paused,
               reasons_of_state_changed AS reason
        FROM information_schema.routine_load_jobs WHERE state NOT IN ('STOPPED', 'CANCELLED')
    most_rows: 2000

  - id: writes
    description: How many rows PostgreSQL has inserted into, updated in and deleted from a table, and its last vacuum.
    rare: true
    parameters:
      table: {description: "The name in the warehouse, with or without its schema."}
    sql:
      postgresql: |
        SELECT schemaname || '.' || relname AS relation, n_tup_ins AS inserted, n_tup_upd AS updated, n_tup_del AS deleted,
               n_live_tup AS live_rows, n_dead_tup AS dead_rows, greatest(last_vacuum, last_autovacuum) AS vacuumed
        FROM pg_stat_user_tables WHERE :table IN (relname, schemaname || '.' || relname)

checks:
  - takes: connection
    live: true
    findings:
      # PostgreSQL shows the age of another user's transaction only to pg_read_all_stats.
      - kind: locked
        read: {operation: locks, name: lock, where: lock.seconds is none or lock.seconds >= 5}
        tables: lock.reaches or lock.relation
        statement:
          en: >-
            {{ lock.relation }} in {{ clue }} is locked by session {{ lock.holder }}
            {%- if lock.user %} of {{ lock.user }}{% endif %}
            {%- if lock.seconds %}, for {{ lock.seconds | duration }} so far{% endif %}
            {%- if lock.waiting %}, with {{ lock.waiting }} waiting{% endif %}.
            {%- if lock.state and lock.query %} It is {{ lock.state }}, and its latest statement is: {{ lock.query }}{% endif %}
          zh: >-
            {{ clue }} 中的 {{ lock.relation }} 被会话 {{ lock.holder }}
            {%- if lock.user %}（用户 {{ lock.user }}）{% else %} {% endif %}锁住
            {%- if lock.seconds %}，已持续 {{ lock.seconds | duration }}{% endif %}
            {%- if lock.waiting %}，有 {{ lock.waiting }} 个会话在等待{% endif %}。
            {%- if lock.state and lock.query %}该会话状态为 {{ lock.state }}，最近一条语句：{{ lock.query }}{% endif %}
        next_step:
          en: Find out whose session {{ lock.holder }} is, have it commit or end it, and run the load again.
          zh: 确认会话 {{ lock.holder }} 的归属，让其提交或将其终止，再重跑导入。
        at: lock.since or now
      # StarRocks writes a load's times in the session's zone or in its own, by version. So they date no fault.
      - kind: load_paused
        read: {operation: routine_loads, name: load, where: load.state == 'PAUSED'}
        tables: load.relation
        statement:
          en: "Routine load {{ load.name }} into {{ load.relation }} is paused: {{ load.reason }}"
          zh: "写入 {{ load.relation }} 的 Routine Load 作业 {{ load.name }} 已暂停：{{ load.reason }}"
        next_step:
          en: Mend what paused it, and run RESUME ROUTINE LOAD.
          zh: 排除暂停的原因后，执行 RESUME ROUTINE LOAD。
      - kind: load_failed
        read: {operation: loads, name: load, where: load.state == 'CANCELLED'}
        tables: load.relation
        statement:
          en: "The latest load into {{ load.relation }}, {{ load.label }}, failed: {{ load.error }}"
          zh: "{{ load.relation }} 最近一次导入（{{ load.label }}）失败：{{ load.error }}"
        next_step:
          en: "{{ load.error | remedy or 'Look at the rows that it rejected, and run the load again.' }}"
          zh: "{{ load.error | remedy or '查看被过滤的数据行，修复后重新导入。' }}"
      - kind: slow_query
        read: {operation: running, name: query, where: query.seconds >= 600 and query.query}
        # A statement that writes a table names it within its first words.
        tables: query.query.split()[:3] | join(' ')
        statement:
          en: "Session {{ query.session }} in {{ clue }} has been at one statement for {{ query.seconds | duration }}: {{ query.query }}"
          zh: "{{ clue }} 中的会话 {{ query.session }} 停留在同一条语句上已有 {{ query.seconds | duration }}：{{ query.query }}"
        next_step:
          en: Look at its plan and at what it waits for, and end it if it was abandoned.
          zh: 查看其执行计划和等待事件；如已无人使用，将其终止。
        at: now.timestamp() - query.seconds
    healthy:
      en: "{{ clue }} has no lasting lock, failed load or query of over 10 minutes."
      zh: "{{ clue }} 没有长时间的锁、失败的导入或超过 10 分钟的查询。"
