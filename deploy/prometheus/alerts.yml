groups:
  - name: driveprint
    rules:
      - alert: DriveprintTargetDown
        expr: up{job="driveprint"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} at {{ $labels.instance }} cannot be scraped."

      - alert: DriveprintServiceDown
        expr: max by (watched) (driveprint_instances{health="healthy"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.watched }} sends heartbeats."

      - alert: DriveprintCrashLoop
        expr: sum by (watched) (increase(driveprint_restarts_total[10m])) > 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.watched }} keeps restarting. See its log."

      - alert: DriveprintBlocksMissed
        expr: sum by (service) (rate(driveprint_blocks_missed_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Blocks of live trips keep failing to reach {{ $labels.service }}."

      - alert: DriveprintMessagesDropped
        expr: |
          sum by (service, reason) (
            rate(driveprint_messages_dropped_total{reason=~"overload|failed|malformed"}[2m])
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} keeps dropping messages: {{ $labels.reason }}."

      - alert: DriveprintCoresBehind
        expr: min_over_time(driveprint_inference_queue_depth[2m]) > 100
        labels: {severity: warning}
        annotations:
          summary: Inference requests pile up. Add accelerators.

      - alert: DriveprintDecisionsSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (rate(driveprint_decision_latency_seconds_bucket[5m])))
            > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of blocks wait more than half a second for their decisions.

      - alert: DriveprintStranger
        expr: sum(increase(driveprint_events_total{kind="alarm"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A stranger is driving. The dashboard says in which vehicle.

      - alert: DriveprintDeliveriesFailing
        expr: max by (sink) (driveprint_sink_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Events do not reach {{ $labels.sink }}, so an alarm would not either."

      - alert: DriveprintKeysRefused
        expr: sum by (action) (increase(driveprint_refusals_total[10m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "Clients keep trying to {{ $labels.action }} with keys that do not allow it."
