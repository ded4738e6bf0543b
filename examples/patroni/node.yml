# The part of Patroni's configuration that is this node's own. Replace the names and passwords.
name: registry1

etcd3:
  hosts: [etcd1.example:2379, etcd2.example:2379, etcd3.example:2379]

restapi:
  listen: registry1.example:8008
  connect_address: registry1.example:8008
  authentication: {username: patroni, password: REPLACE}

postgresql:
  listen: registry1.example:5432
  connect_address: registry1.example:5432
  bin_dir: /usr/lib/postgresql/15/bin
  data_dir: /var/lib/postgresql/15/registry
  pgpass: /var/lib/postgresql/registry.pgpass
  authentication:
    superuser: {username: postgres, password: REPLACE}
    replication: {username: replicator, password: REPLACE}
