# Unit tests for promtool. `go test ./deploy` runs them, with the spec of rules.yaml as groups.yaml.
rule_files: [groups.yaml]
tests:
  - name: one replica that is up is enough
    interval: 1m
    input_series:
      - {series: 'up{job="stackjob",pod="a"}', values: 0x60}
      - {series: 'up{job="stackjob",pod="b"}', values: 1x30 0x30}
    alert_rule_test:
      - {alertname: StackjobDown, eval_time: 35m}
      - alertname: StackjobDown
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No stackjob operator is up, so no run starts.
              action: kubectl -n stackjob-system describe deployment stackjob

  - name: a stall alerts once, across a restart of the operator, until the Stack goes
    interval: 1m
    input_series:
      - {series: 'stackjob_stack_stalled{namespace="prod",name="app",reason="RunLost",pod="a"}', values: 1x3 stale}
      - {series: 'stackjob_stack_stalled{namespace="prod",name="app",reason="RunLost",pod="b"}', values: _x3 1x90 stale}
      - {series: 'stacks_failing{namespace="prod",name="app"}', values: 1x90 stale}
    alert_rule_test:
      - {alertname: StackStalled, eval_time: 4m}
      - alertname: StackStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: prod, name: app, reason: RunLost}
            exp_annotations:
              summary: Stack prod/app is stalled with RunLost.
              action: stackjob status app -n prod
      - {alertname: StackKeepsFailing, eval_time: 80m}
      - {alertname: StackStalled, eval_time: 100m}

  - name: a Stack that fails without stalling, and one that only waits
    interval: 1m
    input_series:
      - {series: 'stacks_failing{namespace="prod",name="locked"}', values: 1x400}
      - {series: 'stacks_reconciling{namespace="prod",name="locked"}', values: 1x400}
      - {series: 'stacks_failing{namespace="prod",name="waiting"}', values: 0x400}
      - {series: 'stacks_reconciling{namespace="prod",name="waiting"}', values: 1x400}
    alert_rule_test:
      - {alertname: StackKeepsFailing, eval_time: 59m}
      - alertname: StackKeepsFailing
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: prod, name: locked}
            exp_annotations:
              summary: Stack prod/locked has been failing for an hour.
              action: stackjob status locked -n prod
      - {alertname: StackNotSettling, eval_time: 5h}
      - alertname: StackNotSettling
        eval_time: 6h1m
        exp_alerts:
          - exp_labels: {severity: info, namespace: prod, name: waiting}
            exp_annotations:
              summary: Stack prod/waiting has been running or waiting for six hours.
              action: stackjob status waiting -n prod

  - name: drift alerts until it clears
    interval: 1m
    input_series:
      - {series: 'stackjob_stack_drifted{namespace="prod",name="app"}', values: 1x20 0x10}
    alert_rule_test:
      - alertname: StackDrifted
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: prod, name: app}
            exp_annotations:
              summary: Resources of Stack prod/app differ from its state.
              action: stackjob status app -n prod
      - {alertname: StackDrifted, eval_time: 22m}

  - name: a burst is not a backlog
    interval: 1m
    input_series:
      - {series: stackjob_runs_queued, values: 50x20 0 3x40}
    alert_rule_test:
      - {alertname: StackjobQueueBacklog, eval_time: 40m}
      - alertname: StackjobQueueBacklog
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The queue of runs has not been empty for half an hour.
              action: stackjob status -A

  - name: a deletion that waits without stalling
    interval: 1m
    input_series:
      - {series: 'stackjob_stack_deleting{namespace="prod",name="app"}', values: 1x90 stale}
    alert_rule_test:
      - {alertname: StackDeletionStuck, eval_time: 55m}
      - alertname: StackDeletionStuck
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: prod, name: app}
            exp_annotations:
              summary: Stack prod/app was deleted an hour ago, and is still there.
              action: stackjob status app -n prod
      - {alertname: StackDeletionStuck, eval_time: 100m}
