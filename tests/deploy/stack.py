"""The Compose stack, run as a user runs it, under a project name and ports of its own."""

import json
import os
import secrets
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path

from driveprint_proto.address import TcpAddress

from . import stand_ins

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools/deploy/bin"
COMPOSE = [TOOLS / "docker-compose"] if TOOLS.exists() else ["docker", "compose"]
FILES = (ROOT / "docker-compose.yml", Path(__file__).with_name("compose.test.yml"))
SUPERVISED = ROOT / "docker-compose.supervised.yml"
ENGINE = Path("/var/run/docker.sock")


def wait_for(condition, patience_s=180):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return result


def output(*command, status=0, environment=None):
    words = list(map(str, command))
    done = subprocess.run(
        words, capture_output=True, text=True, env=environment, stdin=subprocess.DEVNULL
    )
    assert status in (None, done.returncode), f"{words}\n{done.stdout}\n{done.stderr}"
    return done.stderr if status else done.stdout


def docker(*arguments, status=0):
    return output("docker", *arguments, status=status)


def inspect(container):
    return json.loads(docker("inspect", container))[0]


def fetch(url):
    with urllib.request.urlopen(url, timeout=30) as page:
        return page.read().decode()


class Stack:
    """DRIVEPRINT_BASE_IMAGE and DRIVEPRINT_PROMETHEUS_IMAGE replace the stand-ins."""

    def __init__(self, folder, first_port):
        self.project = f"driveprint-test-{secrets.token_hex(3)}"
        self.folder = folder
        self.gate_port, self.prometheus_port = first_port, first_port + 3
        self.environment = {
            "DRIVEPRINT_BASE_IMAGE": stand_ins.BASE,
            "DRIVEPRINT_PROMETHEUS_IMAGE": stand_ins.PROMETHEUS,
            **os.environ,
            "COMPOSE_PROJECT_NAME": self.project,
            "DOCKER_GID": str(ENGINE.stat().st_gid),
            "DRIVEPRINT_IMAGE": "driveprint-test",
            "DRIVEPRINT_GATE_PORTS": f"{first_port}-{first_port + 2}",
            "DRIVEPRINT_PROMETHEUS_PORT": str(self.prometheus_port),
            "DRIVEPRINT_DASHBOARD_PORT": str(first_port + 4),
        }

    def compose(self, *arguments, status=0):
        files = (f"--file={file}" for file in FILES)
        return output(*COMPOSE, *files, *arguments, status=status, environment=self.environment)

    def cli(self, *arguments, options=(), status=0):
        return self.compose("run", "--rm", "-T", *options, "cli", *arguments, status=status)

    def scale(self, **replicas):
        scales = (f"--scale={service}={count}" for service, count in replicas.items())
        self.compose("up", "--detach", "--no-recreate", *scales)
        wait_for(lambda: all(self.healthy(name) == count for name, count in replicas.items()))

    def containers(self, *services):
        return self.compose("ps", "--quiet", "--all", *services).split()

    def issue(self, name, *options):
        path = self.folder / f"{name}.key"
        path.write_text(self.cli("keys", "issue", name, *options))
        return TcpAddress("127.0.0.1", self.gate_port, path)

    def status(self, service):
        report = json.loads(self.cli("status", "--json"))
        return [instance for instance in report["services"] if instance["name"] == service]

    def prometheus(self, path, **parameters):
        query = urllib.parse.urlencode(parameters)
        url = f"http://127.0.0.1:{self.prometheus_port}/api/v1/{path}?{query}"
        return json.loads(fetch(url))["data"]

    def values(self, query):
        return [float(row["value"][1]) for row in self.prometheus("query", query=query)["result"]]

    def healthy(self, service):
        """How many of its instances the supervisor hears."""
        return sum(self.values(f'driveprint_instances{{watched="{service}", health="healthy"}}'))
