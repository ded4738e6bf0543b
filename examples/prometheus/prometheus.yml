# What idgen adds to Prometheus's configuration.
global:
  # Often enough to see a 60 s lease run down.
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - idgen-alerts.yml

scrape_configs:
  - job_name: idgen
    static_configs:
      - targets: ["127.0.0.1:9187"]
