global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: driveprint
    # Named outright, so that one that has stopped is a target that is down.
    static_configs:
      - targets:
          - broker:9100
          - trainer:9100
          - ingest:9100
          - narrator:9100
          - dashboard:9100
          - supervisor:9100
    # Docker's DNS answers with every replica's address.
    dns_sd_configs:
      - names: [features, apps, accelerator]
        type: A
        port: 9100
        refresh_interval: 5s
      # Only a real car's stack has this service.
      - {names: [sinks], type: A, port: 9100, refresh_interval: 1m}
    relabel_configs:
      - source_labels: [__address__]
        regex: "([a-z]+):.*"
        target_label: service
      - source_labels: [__meta_dns_name]
        regex: "(.+)"
        target_label: service
