# What the tests change in docker-compose.yml.
x-closed: &closed
  # A name that Docker does not know is asked of nobody else.
  dns: [127.0.0.1]

services:
  broker: *closed
  dashboard: *closed
  prometheus: *closed
  ingest:
    command: [python, -m, driveprint_ingest, --speed, inf]
  # Its models are compared with the host's, bit for bit, so it uses the host's BLAS kernels.
  trainer:
    environment: {OPENBLAS_CORETYPE: null}
