# For `promtool test rules`. Each alert is quiet on a healthy series, and fires on a sick one.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="driveprint", service="apps", instance="a:9100"}', values: 1 1 0 0 0}
      - {series: 'up{job="driveprint", service="apps", instance="b:9100"}', values: 1 1 1 1 0}
    alert_rule_test:
      - {alertname: DriveprintTargetDown, eval_time: 2m}
      - alertname: DriveprintTargetDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: driveprint, service: apps, instance: "a:9100"}
            exp_annotations: {summary: "apps at a:9100 cannot be scraped."}

  - interval: 1m
    input_series:
      - {series: 'driveprint_instances{watched="trainer", health="healthy"}', values: 1 1 0 0 0}
      - {series: 'driveprint_instances{watched="apps", health="healthy"}', values: 2 2 1 1 1}
      - {series: 'driveprint_instances{watched="apps", health="silent"}', values: 0 0 0 0 0}
    alert_rule_test:
      - {alertname: DriveprintServiceDown, eval_time: 2m}
      - alertname: DriveprintServiceDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, watched: trainer}
            exp_annotations: {summary: No trainer sends heartbeats.}

  - interval: 1m
    input_series:
      - {series: 'driveprint_restarts_total{watched="apps", cause="died"}', values: 0+1x10}
      - {series: 'driveprint_restarts_total{watched="ingest", cause="hung"}', values: 0 1x9}
    alert_rule_test:
      - {alertname: DriveprintCrashLoop, eval_time: 2m}
      - alertname: DriveprintCrashLoop
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, watched: apps}
            exp_annotations: {summary: apps keeps restarting. See its log.}

  - interval: 30s
    input_series:
      - {series: 'driveprint_blocks_missed_total{service="apps"}', values: 0+5x20}
      - {series: 'driveprint_blocks_missed_total{service="features"}', values: 0 50x19}
    alert_rule_test:
      - {alertname: DriveprintBlocksMissed, eval_time: 3m}
      - alertname: DriveprintBlocksMissed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, service: apps}
            exp_annotations: {summary: Blocks of live trips keep failing to reach apps.}

  - interval: 30s
    input_series:
      - series: 'driveprint_messages_dropped_total{service="apps", reason="overload"}'
        values: 0+5x20
      - series: 'driveprint_messages_dropped_total{service="apps", reason="out_of_order"}'
        values: 0+5x20
    alert_rule_test:
      - {alertname: DriveprintMessagesDropped, eval_time: 3m}
      - alertname: DriveprintMessagesDropped
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, service: apps, reason: overload}
            exp_annotations: {summary: "apps keeps dropping messages: overload."}

  - interval: 30s
    input_series:
      - {series: driveprint_inference_queue_depth, values: 0 900 0 500x10}
    alert_rule_test:
      - {alertname: DriveprintCoresBehind, eval_time: 2m}
      - alertname: DriveprintCoresBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Inference requests pile up. Add accelerators.}

  - interval: 1m
    input_series:
      - {series: 'driveprint_decision_latency_seconds_bucket{le="0.5"}', values: 0+100x15 1590+90x20}
      - {series: 'driveprint_decision_latency_seconds_bucket{le="1.0"}', values: 0+100x36}
      - {series: 'driveprint_decision_latency_seconds_bucket{le="+Inf"}', values: 0+100x36}
    alert_rule_test:
      - {alertname: DriveprintDecisionsSlow, eval_time: 15m}
      - alertname: DriveprintDecisionsSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of blocks wait more than half a second for their decisions.

  - interval: 1m
    input_series:
      - {series: 'driveprint_refusals_total{action="connect"}', values: 0+3x10}
      - {series: 'driveprint_refusals_total{action="request"}', values: 0 2x9}
    alert_rule_test:
      - {alertname: DriveprintKeysRefused, eval_time: 2m}
      - alertname: DriveprintKeysRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, action: connect}
            exp_annotations: {summary: Clients keep trying to connect with keys that do not allow it.}

  - interval: 1m
    input_series:
      - {series: 'driveprint_events_total{kind="alarm"}', values: 0 0 0 1x10}
      - {series: 'driveprint_events_total{kind="trip_ended"}', values: 0+1x13}
      - {series: 'driveprint_sink_failing{sink="notify-1"}', values: 0 0 1x11}
      - {series: 'driveprint_sink_failing{sink="mqtt-1"}', values: 0 1 1 0x10}
    alert_rule_test:
      - {alertname: DriveprintStranger, eval_time: 2m}
      - alertname: DriveprintStranger
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A stranger is driving. The dashboard says in which vehicle.}
      - {alertname: DriveprintDeliveriesFailing, eval_time: 4m}
      - alertname: DriveprintDeliveriesFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, sink: notify-1}
            exp_annotations: {summary: "Events do not reach notify-1, so an alarm would not either."}
