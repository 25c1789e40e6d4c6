# The whole virtual car: `docker compose up`. See docs/deployment.md.

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-driveprint: &driveprint
  <<: *confined
  image: ${DRIVEPRINT_IMAGE:-driveprint}
  pull_policy: never
  init: true
  tmpfs: ["/tmp:size=512m,mode=1777"]
  networks: [bus]
  volumes: ["keys:/keys:ro"]

x-service: &service
  <<: *driveprint
  restart: unless-stopped
  mem_limit: 1g
  labels: {driveprint.supervised: "true"}
  environment:
    DRIVEPRINT_BUS: tcp://broker:5550
    DRIVEPRINT_METRICS: 0.0.0.0:9100
  # The broker makes the keys at its first start.
  depends_on:
    broker: &healthy {condition: service_healthy}
  healthcheck:
    # The base image has no curl, and starting Python every few seconds would cost too much.
    test:
      - CMD
      - bash
      - -c
      - >-
        exec 3<>/dev/tcp/127.0.0.1/9100 && printf 'GET /ready HTTP/1.0\r\n\r\n' >&3
        && grep ' 200 OK' <&3
    interval: 5s
    timeout: 4s
    retries: 3
    start_period: 2m

services:
  broker:
    <<: *service
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        BASE: ${DRIVEPRINT_BASE_IMAGE:-python:3.11-slim-bookworm}
        SIMULATOR: ${DRIVEPRINT_SIMULATOR:-yes}
    command: [python, -m, driveprint_broker, --bus, "tcp://0.0.0.0:5550", --listen, "0.0.0.0:5560"]
    # A host name, unlike a service's name, outlasts `docker network disconnect`.
    hostname: broker
    depends_on: {}
    networks: [bus, outside]
    ports: ["127.0.0.1:${DRIVEPRINT_GATE_PORTS:-5560-5562}:5560-5562"]
    volumes: ["keys:/keys"]

  trainer:
    <<: *service
    command: [python, -m, driveprint_trainer]
    hostname: trainer
    mem_limit: 4g
    volumes: ["keys:/keys:ro", "profiles:/profiles"]

  features:
    <<: *service
    command: [python, -m, driveprint_features, --replica]

  apps:
    <<: *service
    command: [python, -m, driveprint_apps, --replica]
    mem_limit: 2g

  accelerator:
    <<: *service
    command: [python, -m, driveprint_accelerator, --replica, --backend, "${DRIVEPRINT_BACKEND:-rtl}"]
    mem_limit: 512m

  ingest:
    <<: *service
    command: [python, -m, driveprint_ingest]
    hostname: ingest
    mem_limit: 2g
    depends_on: {broker: *healthy, narrator: *healthy}

  narrator:
    <<: *service
    command: [python, -m, driveprint_cli.narrator]
    hostname: narrator
    mem_limit: 512m

  dashboard:
    <<: *service
    # The same port inside and out, so that the link in its log is right.
    command: >-
      python -m driveprint_dashboard --print-link
      --host 0.0.0.0 --port ${DRIVEPRINT_DASHBOARD_PORT:-8080}
    hostname: dashboard
    networks: [bus, outside]
    ports: ["127.0.0.1:${DRIVEPRINT_DASHBOARD_PORT:-8080}:${DRIVEPRINT_DASHBOARD_PORT:-8080}"]
    volumes: ["keys:/keys:ro", "profiles:/profiles"]

  # Reports health. With docker-compose.supervised.yml, it also restarts what hangs.
  supervisor:
    <<: *service
    command: [python, -m, driveprint_supervisor]
    labels: {}
    mem_limit: 512m

  prometheus:
    <<: *confined
    image: ${DRIVEPRINT_PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    command:
      - --config.file=/etc/driveprint/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=1GB
    user: "65534:65534"
    hostname: prometheus
    restart: unless-stopped
    mem_limit: 512m
    networks: [bus, outside]
    ports: ["127.0.0.1:${DRIVEPRINT_PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["./deploy/prometheus:/etc/driveprint:ro", "metrics:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  # Any command, against the running system: `docker compose run --rm cli status`.
  cli:
    <<: *driveprint
    profiles: [cli]
    entrypoint: [driveprint]
    working_dir: /data
    mem_limit: 4g
    # With `--user`, this group can still read the keys.
    group_add: ["10001"]
    environment:
      DRIVEPRINT_BUS: tcp://broker:5550
    volumes: ["keys:/keys", "profiles:/profiles"]

networks:
  # No way in or out, but through a published port of a container that is also `outside`.
  bus: {internal: true}
  outside: {}

volumes:
  profiles:
  keys:
  metrics:
