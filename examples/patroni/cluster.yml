# The part of Patroni's configuration that all three nodes of a registry share.
# Put it in one directory with node.yml, and give Patroni that directory.
scope: idgen-registry

bootstrap:
  # Read once, when the cluster is created. Change it later with "patronictl edit-config".
  dcs:
    # A dead leader is replaced after about ttl seconds, a third of the default lease.
    ttl: 20
    loop_wait: 2
    retry_timeout: 9
    # By default Patroni waits 300 s for a crashed leader, and without limit for a stopping one.
    primary_start_timeout: 10
    primary_stop_timeout: 10

    # No grant without a standby's copy, and no promotion of a standby that may lack one.
    synchronous_mode: true
    synchronous_mode_strict: true

    postgresql:
      # The remaining standby can be ahead of the promoted one, which needs it for every grant.
      use_pg_rewind: true
      parameters:
        # Right only with both synchronous_mode settings above.
        idgen.synchronous_registry: "on"

  initdb:
    - encoding: UTF8
    - data-checksums

postgresql:
  pg_hba:
    - local all postgres peer
    - host all postgres samenet scram-sha-256
    - host replication replicator samenet scram-sha-256
    - host registry idgen_keeper all scram-sha-256
