# docs/runbook.md says what to do about each alert.
groups:
  - name: idgen
    rules:
      - alert: IdgenRefusing
        expr: idgen_state_info{state!~"ready|idle|standby"}
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.datname }} on {{ $labels.instance }} issues no IDs: {{ $labels.state }}"

      # 20 s is a third of the default lease. An ordinary failover of the registry leaves more.
      - alert: IdgenLeaseEnding
        expr: >
          idgen_lease_left_seconds < 20
          and ignoring (kind) idgen_event_age_seconds{kind="registry_failure"} < 30
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot renew its lease, and has {{ $value | humanizeDuration }} left"

      - alert: IdgenCallsRefused
        expr: increase(idgen_refusals_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.datname }} on {{ $labels.instance }} has refused calls for IDs"

      - alert: IdgenClockJumped
        expr: max without (datname) (increase(idgen_clock_jumps_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} was stepped"

      # The server repeats this event every minute while the drift exceeds its idgen.drift_warning.
      - alert: IdgenClockDrift
        expr: min without (datname, kind) (idgen_event_age_seconds{kind="clock_drift"}) < 90
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is off by more than idgen.drift_warning"

      - alert: IdgenNeedsReview
        expr: >
          idgen_event_age_seconds{
            kind=~"worker_reused|checkpoint_lowered|checkpoint_lost|lease_lost|registry_left|registry_bloated|layout_changed"
          } < 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.datname }} on {{ $labels.instance }} reported {{ $labels.kind }}"

      - alert: IdgenLayoutEnding
        expr: idgen_layout_end_timestamp_seconds - time() < 365 * 86400
        labels: {severity: warning}
        annotations:
          summary: >-
            The layout of {{ $labels.datname }} on {{ $labels.instance }} ends in {{ $value | humanizeDuration }}

      - alert: IdgenUnmonitored
        expr: up{job="idgen"} unless on (job, instance) idgen_healthy
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not report idgen.status"
