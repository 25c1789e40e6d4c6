# Lets the supervisor restart this project's hung containers. The engine's socket is root on the
# host, so whoever takes over the supervisor's container then owns the machine.
#
#   export DOCKER_GID=$(stat -c %g /var/run/docker.sock)
#   docker compose -f docker-compose.yml -f docker-compose.supervised.yml up

services:
  supervisor:
    command: [python, -m, driveprint_supervisor, --engine, /run/docker.sock]
    group_add: ["${DOCKER_GID:-0}"]
    volumes: ["/var/run/docker.sock:/run/docker.sock"]
