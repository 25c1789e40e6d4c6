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
  # Their models are compared with the host's, bit for bit, so they use the host's BLAS kernels.
  trainer: &same-kernels
    environment: {OPENBLAS_CORETYPE: null}
  cli: *same-kernels
  apps: *same-kernels
