# For "promtool test rules". Each alert has a case that fires and a near one that must not.
rule_files:
  - ../../../examples/prometheus/idgen-alerts.yml
evaluation_interval: 15s

tests:
  - name: refusals
    interval: 15s
    input_series:
      - {series: 'idgen_state_info{instance="a", datname="app", state="no_lease"}', values: 1x4}
      - {series: 'idgen_state_info{instance="b", datname="app", state="ready"}', values: 1x4}
      - {series: 'idgen_state_info{instance="c", datname="app", state="idle"}', values: 1x4}
      - {series: 'idgen_state_info{instance="d", datname="app", state="standby"}', values: 1x4}
      - {series: 'idgen_refusals_total{instance="a", datname="app"}', values: 0 0 3x40}
      - {series: 'idgen_refusals_total{instance="restarted", datname="app"}', values: 9 9 0x40}
    alert_rule_test:
      - {eval_time: 0s, alertname: IdgenRefusing, exp_alerts: []}
      - eval_time: 30s
        alertname: IdgenRefusing
        exp_alerts:
          - exp_labels: {instance: a, datname: app, state: no_lease, severity: critical}
            exp_annotations: {summary: "app on a issues no IDs: no_lease"}
      - eval_time: 1m
        alertname: IdgenCallsRefused
        exp_alerts:
          - exp_labels: {instance: a, datname: app, severity: warning}
            exp_annotations: {summary: app on a has refused calls for IDs}
      - {eval_time: 6m, alertname: IdgenCallsRefused, exp_alerts: []}

  - name: lease
    interval: 15s
    input_series:
      - {series: 'idgen_lease_left_seconds{instance="a"}', values: 60 45 30 15}
      - {series: 'idgen_event_age_seconds{instance="a", kind="registry_failure"}', values: _ 5 9 3}
      - {series: 'idgen_lease_left_seconds{instance="short lease"}', values: 4x3}
      - {series: 'idgen_event_age_seconds{instance="short lease", kind="registry_failure"}', values: 600x3}
      - {series: 'idgen_lease_left_seconds{instance="no registry"}', values: NaN NaN NaN NaN}
    alert_rule_test:
      - {eval_time: 30s, alertname: IdgenLeaseEnding, exp_alerts: []}
      - eval_time: 45s
        alertname: IdgenLeaseEnding
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a cannot renew its lease, and has 15s left"}

  - name: clock
    interval: 1m
    input_series:
      - {series: 'idgen_clock_jumps_total{instance="a", datname="app"}', values: 0 1x15}
      - {series: 'idgen_clock_jumps_total{instance="a", datname="other"}', values: 0 1x15}
      - {series: 'idgen_clock_jumps_total{instance="long ago", datname="app"}', values: 2x16}
      - {series: 'idgen_event_age_seconds{instance="a", datname="app", kind="clock_drift"}', values: 59x10}
      - {series: 'idgen_event_age_seconds{instance="once", datname="app", kind="clock_drift"}', values: 0+60x10}
    alert_rule_test:
      - eval_time: 2m
        alertname: IdgenClockJumped
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: The clock of a was stepped}
      - {eval_time: 12m, alertname: IdgenClockJumped, exp_alerts: []}
      - {eval_time: 1m, alertname: IdgenClockDrift, exp_alerts: []}
      - eval_time: 6m
        alertname: IdgenClockDrift
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: The clock of a is off by more than idgen.drift_warning}

  - name: events
    interval: 1m
    input_series:
      - {series: 'idgen_event_age_seconds{instance="a", datname="app", kind="worker_reused"}', values: 0+60x20}
      - {series: 'idgen_event_age_seconds{instance="a", datname="app", kind="lease_restored"}', values: 0+60x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: IdgenNeedsReview
        exp_alerts:
          - exp_labels: {instance: a, datname: app, kind: worker_reused, severity: warning}
            exp_annotations: {summary: app on a reported worker_reused}
      - {eval_time: 16m, alertname: IdgenNeedsReview, exp_alerts: []}

  - name: layout
    interval: 1m
    input_series:
      - {series: 'idgen_layout_end_timestamp_seconds{instance="a", datname="old"}', values: 8640000}
      - {series: 'idgen_layout_end_timestamp_seconds{instance="a", datname="new"}', values: 32000000}
    alert_rule_test:
      - eval_time: 0s
        alertname: IdgenLayoutEnding
        exp_alerts:
          - exp_labels: {instance: a, datname: old, severity: warning}
            exp_annotations: {summary: The layout of old on a ends in 100d 0h 0m 0s}

  - name: no status
    interval: 1m
    input_series:
      - {series: 'up{job="idgen", instance="a"}', values: 1x5}
      - {series: 'up{job="idgen", instance="b"}', values: 1x5}
      - {series: 'idgen_healthy{job="idgen", instance="b", datname="app"}', values: 0x5}
      - {series: 'up{job="node", instance="c"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdgenUnmonitored, exp_alerts: []}
      - eval_time: 3m
        alertname: IdgenUnmonitored
        exp_alerts:
          - exp_labels: {job: idgen, instance: a, severity: warning}
            exp_annotations: {summary: a does not report idgen.status}
