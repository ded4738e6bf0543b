# Queries for prometheus-postgres-exporter. What is null in idgen.status is NaN here.
idgen:
  query: |
    SELECT current_database() AS datname, healthy::int, worker,
           extract(epoch FROM lease_time_left)::float8 AS lease_left_seconds,
           extract(epoch FROM checkpoint_lead)::float8 AS checkpoint_lead_seconds,
           extract(epoch FROM clock_drift)::float8 AS clock_drift_seconds,
           extract(epoch FROM layout_ends_at)::float8 AS layout_end_timestamp_seconds,
           clock_jumps AS clock_jumps_total, clock_waits AS clock_waits_total,
           sequence_waits AS sequence_waits_total, refusals AS refusals_total
    FROM idgen.status
  metrics:
    - datname: {usage: LABEL}
    - healthy: {usage: GAUGE, description: "0 if calls fail, or may soon"}
    - worker: {usage: GAUGE, description: Worker number in use}
    - lease_left_seconds: {usage: GAUGE, description: Time left of the lease from the registry}
    - checkpoint_lead_seconds: {usage: GAUGE, description: Checkpoint minus the clock}
    - clock_drift_seconds: {usage: GAUGE, description: Estimated error of the clock}
    - layout_end_timestamp_seconds: {usage: GAUGE, description: When the layout runs out}
    - clock_jumps_total: {usage: COUNTER, description: Steps of the server's clock}
    - clock_waits_total: {usage: COUNTER, description: Waits for the clock to catch up}
    - sequence_waits_total: {usage: COUNTER, description: Waits for a tick with unused IDs}
    - refusals_total: {usage: COUNTER, description: Calls that were refused}

idgen_state:
  query: SELECT current_database() AS datname, state, lease_source, 1 AS info FROM idgen.status
  metrics:
    - datname: {usage: LABEL}
    - state: {usage: LABEL}
    - lease_source: {usage: LABEL}
    - info: {usage: GAUGE, description: "Always 1, with the state as a label"}

# The keeper's alerts belong to no database, and so count for each.
idgen_event:
  query: |
    SELECT DISTINCT ON (kind) current_database() AS datname, kind,
           abs(extract(epoch FROM clock_timestamp() - occurred_at))::float8 AS age_seconds
    FROM idgen.events
    WHERE database IS NULL OR database = current_database()
    ORDER BY kind, number DESC
  metrics:
    - datname: {usage: LABEL}
    - kind: {usage: LABEL}
    - age_seconds: {usage: GAUGE, description: Time since the latest alert of this kind}
