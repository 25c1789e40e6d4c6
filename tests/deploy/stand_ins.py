"""Images that stand in for the official ones, made from Debian's packages without a registry."""

import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

BASE, PROMETHEUS = "driveprint-test-base", "driveprint-test-prometheus"
_PACKAGES = "python3,python3-venv,libpython3.11,ca-certificates"
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
# The official image's paths, user and wget.
_PROMETHEUS_RECIPE = f"""
FROM {BASE}
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends prometheus busybox \\
    && ln -s /bin/busybox /usr/local/bin/wget && install -d -o nobody /prometheus
USER nobody
ENTRYPOINT ["/usr/bin/prometheus"]
"""


def _exists(image):
    return (
        subprocess.run(["docker", "image", "inspect", image], capture_output=True).returncode == 0
    )


def make_base():
    """Needs root, as debootstrap does. It trusts the certificates that this machine trusts."""
    if _exists(BASE):
        return
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        subprocess.run(
            ["debootstrap", "--variant=minbase", f"--include={_PACKAGES}", "bookworm", root],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        shutil.rmtree(Path(root, "var/cache/apt/archives"))
        shutil.copy(ssl.get_default_verify_paths().cafile or _TRUSTED, root + _TRUSTED)
        settings = f"ENV PATH=/usr/local/bin:/usr/sbin:{os.defpath} SSL_CERT_FILE={_TRUSTED}"
        with subprocess.Popen(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE) as tar:
            subprocess.run(
                ["docker", "import", "--change", f"{settings} PIP_CERT={_TRUSTED}", "-", BASE],
                stdin=tar.stdout,
                check=True,
            )


def make_prometheus():
    if not _exists(PROMETHEUS):
        subprocess.run(
            ["docker", "build", "--force-rm", "--quiet", "--tag", PROMETHEUS, "-"],
            input=_PROMETHEUS_RECIPE.encode(),
            check=True,
        )
