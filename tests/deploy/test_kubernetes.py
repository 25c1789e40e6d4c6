"""The manifests, against a real API server and its controllers. There is no node: no pod runs."""

import contextlib
import importlib.util
import json
import subprocess

import pytest

from driveprint_proto.keys import Keyring
from driveprint_supervisor.system import SERVICES

from .stack import ROOT, TOOLS, wait_for

pytestmark = [
    pytest.mark.docker,
    pytest.mark.skipif(not (TOOLS / "kube-apiserver").exists(), reason=".ci/install-deploy-tools"),
]


@pytest.fixture
def kubectl(tmp_path, free_ports):
    port = free_ports(3)
    api, store, peers = (f"127.0.0.1:{port + n}" for n in range(3))
    signing_key, tokens, config = (tmp_path / name for name in ("key", "tokens", "config"))
    subprocess.run(["openssl", "genrsa", "-out", signing_key], check=True, capture_output=True)
    tokens.write_text("secret,admin,1,system:masters\n")
    cluster = {"server": f"https://{api}", "certificate-authority": "certs/apiserver.crt"}
    settings = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "secret"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    config.write_text(json.dumps(settings))

    def run(*arguments, check=True):
        command = [TOOLS / "kubectl", "--kubeconfig", config, "--cache-dir", tmp_path / "cache"]
        command += ["--namespace", "driveprint", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    with contextlib.ExitStack() as running:

        def start(program, **options):
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            log = running.enter_context((tmp_path / f"{program}.log").open("w"))
            process = subprocess.Popen([TOOLS / program, *flags], stdout=log, stderr=log)
            running.enter_context(process)
            running.callback(process.kill)

        start(
            "etcd",
            data_dir=tmp_path / "etcd",
            listen_client_urls=f"http://{store}",
            advertise_client_urls=f"http://{store}",
            listen_peer_urls=f"http://{peers}",
        )
        start(
            "kube-apiserver",
            etcd_servers=f"http://{store}",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=tmp_path / "certs",
            token_auth_file=tokens,
            service_account_issuer="https://localhost",
            service_account_key_file=signing_key,
            service_account_signing_key_file=signing_key,
        )
        wait_for(lambda: run("get", "--raw", "/readyz", check=False) == "ok")
        start(
            "kube-controller-manager",
            kubeconfig=config,
            controllers="deployment,replicaset,serviceaccount",
            leader_elect="false",
            secure_port=0,
        )
        yield run


def test_the_api_server_admits_every_pod_under_the_restricted_policy(kubectl):
    def listed(kind):
        return json.loads(kubectl("get", kind, "--output", "json"))["items"]

    kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", ROOT / "deploy/kubernetes")
    keyring = Keyring()
    keyring.create()
    kubectl("create", "secret", "generic", "driveprint-keys", f"--from-file={keyring.folder}")

    replicas = {d["metadata"]["name"]: d["spec"]["replicas"] for d in listed("deployments")}
    assert replicas.keys() > set(SERVICES)
    wait_for(lambda: len(listed("pods")) == sum(replicas.values()))
    pods = listed("pods")
    for pod in pods:
        (container,) = pod["spec"]["containers"]
        assert importlib.util.find_spec(f"{container['command'][2]}.__main__")
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
        assert "memory" in container["resources"]["limits"]
        if replicas[pod["metadata"]["labels"]["app.kubernetes.io/component"]] > 1:
            assert "--replica" in container["command"]
    for service in listed("services"):
        selector = service["spec"]["selector"].items()
        assert sum(selector <= pod["metadata"]["labels"].items() for pod in pods) == 1
    (autoscaler,) = listed("horizontalpodautoscalers")
    assert autoscaler["spec"]["scaleTargetRef"]["name"] == "accelerator"
