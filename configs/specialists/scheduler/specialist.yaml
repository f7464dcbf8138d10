remit: >
  Prefect's flows and deployments: loads, exports and training jobs. Whether a job failed, is stuck, late, slow or
  paused, and what its log says.
service: prefect

operations:
  - id: job_health
    description: Each watched job's fault, telling log lines and suggested fix, as of a time.
    builtin: job_health
    parameters:
      job: {description: "A name under `jobs`, or a flow or deployment. By default, all under `jobs`.", optional: true}
      at: {type: time, description: By default now., optional: true}

  - id: runs
    description: Flow runs, the latest first.
    parameters:
      flow: {description: The flow's exact name., optional: true}
      deployment: {description: "The deployment's exact name, without the flow's.", optional: true}
      states:
        type: list
        optional: true
        choices: [SCHEDULED, PENDING, RUNNING, COMPLETED, FAILED, CRASHED, CANCELLED, CANCELLING, PAUSED]
      start: {type: time, description: Only those due from then on., optional: true}
      end: {type: time, description: Only those due by then.}
    post: /flow_runs/filter
    body:
      flows: {name: {any_: ["{flow}"]}}
      deployments: {name: {any_: ["{deployment}"]}}
      flow_runs:
        state: {type: {any_: "{states}"}}
        expected_start_time: {after_: "{start}", before_: "{end}"}
      sort: EXPECTED_START_TIME_DESC
    paging: {parameter: offset}
    columns:
      run: row.id
      name: row.name
      state: row.state_name
      due: row.expected_start_time | time
      started: row.start_time | time
      ended: row.end_time | time
      attempts: row.run_count
      message: row.state.message

  - id: log
    description: A flow run's log, the latest line first.
    parameters:
      run: &run {description: The run's id., pattern: "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"}
      level: {type: integer, description: "The lowest: 20 info, 30 warning, 40 error.", default: 20, least: 0, most: 50}
    post: /logs/filter
    body:
      logs: {flow_run_id: {any_: ["{run}"]}, level: {ge_: "{level}"}}
      sort: TIMESTAMP_DESC
    paging: {parameter: offset}
    most_rows: 1000
    columns: {at: row.timestamp | time, level: row.level, message: row.message}

  - id: tasks
    description: A flow run's tasks, with their states and times.
    rare: true
    parameters: {run: *run}
    post: /task_runs/filter
    body:
      flow_runs: {id: {any_: ["{run}"]}}
      sort: EXPECTED_START_TIME_ASC
    paging: {parameter: offset}
    columns:
      task: row.name
      state: row.state_name
      started: row.start_time | time
      seconds: row.total_run_time
      attempts: row.run_count
      message: row.state.message

  - id: work_pools
    description: The work pools, and whether a worker serves each.
    rare: true
    post: /work_pools/filter
    paging: {parameter: offset}
    columns: {pool: row.name, status: row.status, paused: row.is_paused, limit: row.concurrency_limit}

checks:
  - takes: job
    find: {operation: job_health, name: job, given: {job: clue, at: end}}
    findings:
      - &fault
        kind: failed
        when: job.fault == 'failed'
        statement:
          en: "{{ job.headline }}{% if job.log %}: {{ job.log[0] }}{% else %}.{% endif %}"
          zh: "{{ job.headline }}{% if job.log %}：{{ job.log[0] }}{% else %}。{% endif %}"
        next_step: "{{ job.fix }}"
        at: job.since
        mentions: {operation: log, given: {run: job.run}}
        upstream: {connection: "job.connections if job.remedy in ('lock', 'timeout', 'connection', 'stuck', 'slow')"}
      - {<<: *fault, kind: stuck, when: job.fault == 'stuck'}
      - {<<: *fault, kind: slow, when: job.fault == 'slow'}
      - {<<: *fault, kind: late, when: job.fault == 'late', mentions: null}
      - kind: paused
        when: job.warnings.paused
        statement: {en: "{{ job.warnings.paused }}.", zh: "{{ job.warnings.paused }}。"}
        next_step:
          en: Find out who paused it and why, resume it, and run it for the time that it missed.
          zh: 先确认是谁、因为什么暂停了它，再恢复调度，并补跑漏掉的时段。
      - kind: recovered
        fault: false
        read:
          operation: runs
          name: run
          given: {flow: job.flow, deployment: job.deployment, states: "['FAILED', 'CRASHED']", start: start, end: end}
          where: run.ended and run.ended <= end
        statement:
          en: "Job {{ job.job }} failed at {{ run.ended }}, and has succeeded since. {{ run.message }}"
          zh: "任务 {{ job.job }} 曾在 {{ run.ended }} 失败，之后已成功运行。{{ run.message }}"
        at: run.ended
      - kind: flaky
        fault: false
        when: job.warnings.flaky
        statement: {en: "{{ job.warnings.flaky }}.", zh: "{{ job.warnings.flaky }}。"}
    healthy: {en: "{{ job.headline }}.", zh: "{{ job.headline }}。"}
