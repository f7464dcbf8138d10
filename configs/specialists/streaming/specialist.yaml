remit: >
  Flink jobs: whether one has failed, stopped or keeps restarting, whether its checkpoints complete, and where it has
  back pressure.
service: flink

operations:
  - id: jobs
    description: The cluster's jobs, with their states.
    get: /jobs/overview
    rows: reply.jobs
    most_rows: 5000
    columns:
      job: row.jid
      name: row.name
      state: row.state
      started: row['start-time'] | time
      ended: row['end-time'] | time
      changed: row['last-modification'] | time

  # Older versions of Flink have no `jobType` in the list of jobs.
  - id: plan
    description: Whether a job is STREAMING or BATCH.
    rare: true
    parameters: &job
      job: {description: The job's id., pattern: "[0-9a-f]{32}"}
    get: /jobs/{job}/plan
    columns: {type: row.plan.type}

  - id: exceptions
    description: What made a job restart or fail, the latest first.
    parameters: *job
    get: /jobs/{job}/exceptions
    query: {maxExceptions: 20}
    rows: reply.exceptionHistory.entries
    columns: {at: row.timestamp | time, task: row.taskName, cause: row.stacktrace | gist, trace: row.stacktrace}

  - id: checkpoints
    description: A job's count of checkpoints and restores, its last good checkpoint and its last failed one.
    parameters: *job
    get: /jobs/{job}/checkpoints
    # Flink answers so for a job that takes no checkpoints.
    empty_on: [404]
    columns:
      completed: row.counts.completed
      failed: row.counts.failed
      restored: row.counts.restored
      last_good: row.latest.completed.id
      last_good_at: row.latest.completed.latest_ack_timestamp | time
      milliseconds: row.latest.completed.end_to_end_duration
      state_bytes: row.latest.completed.state_size
      last_failed: row.latest.failed.id
      last_failed_at: row.latest.failed.failure_timestamp | time
      reason: row.latest.failed.failure_message

  - id: vertices
    description: A job's steps, from its sinks back to its sources, with the records that each read and wrote.
    parameters: *job
    get: /jobs/{job}
    rows: (reply.vertices or []) | reverse | list
    columns:
      vertex: row.id
      name: row.name
      status: row.status
      parallelism: row.parallelism
      read: row.metrics['read-records']
      written: row.metrics['write-records']

  - id: back_pressure
    description: The largest share of time that a subtask of a running vertex is held back, and is busy.
    parameters:
      <<: *job
      vertex: {description: The vertex's id., pattern: "[0-9a-f]{32}"}
    get: /jobs/{job}/vertices/{vertex}/backpressure
    # The first request only makes Flink fetch the metrics.
    again_while: reply.status == 'deprecated'
    columns:
      level: row.backpressureLevel or row['backpressure-level']
      held_back: (row.subtasks or []) | map(attribute='ratio') | select('number') | max
      busy: (row.subtasks or []) | map(attribute='busyRatio') | select('number') | max

  - id: cluster
    description: The cluster's version, task managers and free slots.
    rare: true
    get: /overview

checks:
  - takes: flink_job
    live: true
    find:
      operation: jobs
      name: job
      where: clue in (job.job, job.name)
      latest: (not job.ended, job.started)
    findings:
      - kind: failed
        when: job.state in ('FAILED', 'FAILING')
        read: {operation: exceptions, name: error, given: &this {job: job.job}}
        statement:
          en: "Flink job {{ job.name }} has failed: {{ error.cause }}"
          zh: "Flink 作业 {{ job.name }} 已失败：{{ error.cause }}"
        next_step: &mend
          en: "{{ error.cause | remedy or 'Mend what the exception reports, and restore the job from its last checkpoint.' }}"
          zh: "{{ error.cause | remedy or '根据异常信息修复后，从最近的 Checkpoint 恢复作业。' }}"
        at: error.at
      - kind: restarting
        read: &errors {operation: exceptions, name: error, given: *this, where: error.at | age < 3600}
        when: not job.ended
        least: 3
        statement:
          en: "Flink job {{ job.name }} keeps restarting, at least {{ count }} times within the hour: {{ error.cause }}"
          zh: "Flink 作业 {{ job.name }} 反复重启，一小时内至少 {{ count }} 次：{{ error.cause }}"
        next_step: *mend
        at: error.at
      - &stopped
        kind: stopped
        when: job.state not in ('RUNNING', 'FINISHED')
        statement:
          en: "Flink job {{ job.name }} is not running: it has been {{ job.state }} since {{ job.changed }}."
          zh: "Flink 作业 {{ job.name }} 未在运行：自 {{ job.changed }} 起处于 {{ job.state }} 状态。"
        next_step:
          en: Find out whether someone stopped it or it lacks slots, and restore it from its last savepoint or checkpoint.
          zh: 先确认是被人为停止还是 Slot 不足，再从最近的 Savepoint 或 Checkpoint 恢复。
        at: job.changed
      # Stopping with a savepoint leaves a job FINISHED.
      - <<: *stopped
        when: job.state == 'FINISHED'
        read: {operation: plan, name: plan, given: *this, where: plan.type != 'BATCH'}
      - kind: checkpoints
        when: job.state == 'RUNNING'
        read:
          operation: checkpoints
          name: taken
          given: *this
          where: taken.failed >= 2 and (taken.last_failed or 0) >= (taken.last_good or 0) + 2
        statement:
          en: >-
            Flink job {{ job.name }} runs, but has completed no checkpoint since {{ taken.last_good_at or job.started }}:
            {{ taken.reason }}
          zh: "Flink 作业 {{ job.name }} 仍在运行，但自 {{ taken.last_good_at or job.started }} 起 Checkpoint 均未成功：{{ taken.reason }}"
        next_step:
          en: >-
            A transactional sink publishes nothing until a checkpoint completes. Look at back pressure, the size of the
            state and its storage, before raising the time-out.
          zh: 事务型 Sink 要等 Checkpoint 成功才会提交数据。先排查反压、状态大小和状态存储，再考虑调大超时。
        at: taken.last_good_at or job.started
      - kind: back_pressure
        when: job.state == 'RUNNING'
        read:
          - {operation: vertices, name: vertex, given: *this, where: vertex.status == 'RUNNING'}
          - operation: back_pressure
            name: pressure
            given: {job: job.job, vertex: vertex.vertex}
            where: pressure.level == 'high'
        statement:
          en: >-
            Flink job {{ job.name }} has back pressure: {{ vertex.name }} is held back
            {{ (100 * pressure.held_back) | round | int }}% of the time by the step after it.
          zh: "Flink 作业 {{ job.name }} 出现反压：{{ vertex.name }} 有 {{ (100 * pressure.held_back) | round | int }}% 的时间被下游算子阻塞。"
        next_step:
          en: Look at that next step for skew or a slow external call, or raise its parallelism.
          zh: 排查该下游算子是否存在数据倾斜或外部调用过慢，必要时提高并行度。
        at: now
      - kind: restarted
        fault: false
        read: {<<: *errors, where: error.at >= start}
        statement:
          en: "Flink job {{ job.name }} last restarted at {{ error.at }}: {{ error.cause }}"
          zh: "Flink 作业 {{ job.name }} 最近一次重启发生在 {{ error.at }}：{{ error.cause }}"
        at: error.at
    healthy:
      en: "Flink job {{ job.name }} is {{ job.state }}, with no repeated restarts, failing checkpoints or high back pressure."
      zh: "Flink 作业 {{ job.name }} 状态为 {{ job.state }}，没有反复重启、Checkpoint 持续失败或严重反压。"
