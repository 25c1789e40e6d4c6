# A real car in place of the virtual one, set in `.env`. See docs/always-on.md.
services:
  ingest:
    environment:
      DRIVEPRINT_VEHICLE:
      DRIVEPRINT_OBD:
      DRIVEPRINT_PHONES:
      DRIVEPRINT_MQTT_SOURCE:
      DRIVEPRINT_MAPPING:
    networks: [bus, outside]
    ports: ["${DRIVEPRINT_PHONES_PUBLISHED:-127.0.0.1:8090}:8090"]
    volumes: ["profiles:/profiles"]
    depends_on:
      sinks: {condition: service_healthy}

  sinks:
    extends: {file: docker-compose.yml, service: narrator}
    command: [python, -m, driveprint_sinks]
    hostname: sinks
    environment:
      DRIVEPRINT_NOTIFY:
      DRIVEPRINT_NOTIFY_ON:
      DRIVEPRINT_MQTT:
      DRIVEPRINT_MQTT_COMMANDS:
    networks: [bus, outside]
    volumes: ["profiles:/profiles"]
