apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: stackjob
  namespace: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob
spec:
  groups:
    - name: stackjob
      rules:
        - alert: StackjobDown
          expr: absent(up{job="stackjob"} == 1)
          for: 10m
          labels:
            severity: critical
          annotations:
            summary: No stackjob operator is up, so no run starts.
            action: kubectl -n stackjob-system describe deployment stackjob
        - alert: StackStalled
          expr: max by (namespace, name, reason) (stackjob_stack_stalled) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Stack {{ $labels.namespace }}/{{ $labels.name }} is stalled with {{ $labels.reason }}.
            action: stackjob status {{ $labels.name }} -n {{ $labels.namespace }}
        # Some failures are retried without end, such as someone else's lock.
        - alert: StackKeepsFailing
          expr: max by (namespace, name) (stacks_failing) == 1 unless on (namespace, name) stackjob_stack_stalled == 1
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Stack {{ $labels.namespace }}/{{ $labels.name }} has been failing for an hour.
            action: stackjob status {{ $labels.name }} -n {{ $labels.namespace }}
        # This is information, since waiting for approval and being suspended count as reconciling.
        - alert: StackNotSettling
          expr: max by (namespace, name) (stacks_reconciling) == 1 unless on (namespace, name) stacks_failing == 1
          for: 6h
          labels:
            severity: info
          annotations:
            summary: Stack {{ $labels.namespace }}/{{ $labels.name }} has been running or waiting for six hours.
            action: stackjob status {{ $labels.name }} -n {{ $labels.namespace }}
        # Argo CD shows this as Progressing for ever. It may wait for approval or for other Stacks, and so not be stalled.
        - alert: StackDeletionStuck
          expr: max by (namespace, name) (stackjob_stack_deleting) == 1
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Stack {{ $labels.namespace }}/{{ $labels.name }} was deleted an hour ago, and is still there.
            action: stackjob status {{ $labels.name }} -n {{ $labels.namespace }}
        - alert: StackDrifted
          expr: max by (namespace, name) (stackjob_stack_drifted) == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Resources of Stack {{ $labels.namespace }}/{{ $labels.name }} differ from its state.
            action: stackjob status {{ $labels.name }} -n {{ $labels.namespace }}
        - alert: StackjobQueueBacklog
          expr: max(stackjob_runs_queued) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: The queue of runs has not been empty for half an hour.
            action: stackjob status -A
