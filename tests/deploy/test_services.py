"""The compose file, the manifests and the unit: their schemas, and their own commands run as their users.

No engine takes part. Each test sets up the folders, owners and host names that its file asks for.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hosts import DEADLINE_SECONDS, Hosts, wait_until
from image import Container, Image, make_volume

JOB = ["--algo=ppo", "--env=HalfCheetah-v5", "--set=n_steps=64", "--set=n_epochs=1", "--set=eval_episodes=0"]
PROBE = """
import sys, grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
channel = grpc.insecure_channel(sys.argv[1])
assert HealthStub(channel).Check(HealthCheckRequest(), timeout=60).status == HealthCheckResponse.SERVING
"""


@pytest.fixture(scope="module")
def image(source_dir, build_dir, tmp_path_factory):
    return Image(source_dir, build_dir, tmp_path_factory.mktemp("image") / "tree")


@pytest.fixture
def hosts(tmp_path):
    with contextlib.closing(Hosts(tmp_path, ["daemon", "fastrld", "actor"])) as hosts:
        yield hosts


def run_in(hosts, container, *command):
    return hosts.run(container.host, *container.words(*command))


def start_daemon(hosts, container, command, check=("fastrl-client", "list")):
    process = hosts.start(container.host, *container.words(*command), log="daemon.log")

    def answers():
        assert process.poll() is None
        return hosts.attempt(container.host, *container.words(*check)).returncode == 0

    wait_until(answers, "the daemon answers")
    return process


def stop(hosts, container, program, process):
    (pid,) = hosts.processes(container.host, program)
    os.kill(pid, signal.SIGTERM)
    assert process.wait(DEADLINE_SECONDS) == 0


def train_across_a_restart(hosts, daemon, command, process, *settings):
    """The daemon is stopped as its supervisor would stop it, and the job goes on when it is started again."""

    def client(*words):
        return json.loads(run_in(hosts, daemon, "fastrl-client", "--json", *words))

    job = str(client("submit", *JOB, "--steps=1000000000", *settings)["id"])
    wait_until(lambda: client("status", job)["steps"] > 0, "the job has begun")
    stop(hosts, daemon, "fastrld", process)
    process = start_daemon(hosts, daemon, command)
    saved = wait_until(lambda: client("status", job)["checkpoint_steps"], "the checkpoint is known")
    wait_until(lambda: client("status", job)["steps"] > saved, "the job goes on")
    stop(hosts, daemon, "fastrld", process)


def train_with_actor(hosts, daemon, command, process, actor, actor_command):
    assert run_in(hosts, actor, "ls", "/credentials").split() == ["actor.token", "tls.crt"]
    actor_process = hosts.start(actor.host, *actor.words(*actor_command), log="actor.log")
    train_across_a_restart(hosts, daemon, command, process, "--set=actors=0", "--set=remote_actors=1")
    stop(hosts, actor, "fastrl-actor", actor_process)


def test_the_image_runs_a_daemon_by_default(image, hosts, tmp_path):
    assert image.user != 0 and image.workdir in image.own_folders
    home = make_volume(tmp_path / "home", image.user, image.user, 0o700)
    daemon = Container(image, "daemon", image.user, image.workdir, [(home, image.workdir, True)])
    train_across_a_restart(hosts, daemon, image.command, start_daemon(hosts, daemon, image.command))


def test_compose(image, hosts, source_dir, tmp_path):
    services = yaml.safe_load((source_dir / "docker/compose.yaml").read_text())["services"]

    def container(name, host):
        service = services[name]
        volumes = [
            (make_volume(tmp_path / f"tmp-{name}", 0, 0, 0o1777), path, True) for path in service["tmpfs"]
        ]
        for volume, target, *options in (text.split(":") for text in service["volumes"]):
            owner, mode = (image.user, 0o700) if target in image.own_folders else (0, 0o755)
            volumes.append((make_volume(tmp_path / volume, owner, owner, mode), target, options != ["ro"]))
        # The image's own empty folders are there even where no volume is.
        if image.workdir not in [target for _, target, _ in volumes]:
            volumes.append((make_volume(tmp_path / "empty", image.user, 0, 0o700), image.workdir, False))
        return Container(image, host, image.user, service.get("working_dir", image.workdir), volumes)

    tokens = []
    for _ in range(2):
        run_in(hosts, container("credentials", "actor"), *services["credentials"]["command"])
        tokens.append((tmp_path / "actor-credentials/actor.token").read_text())
    assert tokens[0] == tokens[1]

    daemon, command = container("daemon", "daemon"), services["daemon"]["command"]
    process = start_daemon(hosts, daemon, command, services["daemon"]["healthcheck"]["test"][1:])
    port = services["daemon"]["ports"][0].split(":")[-1]
    secrets = ["--token-file=/credentials/client.token", "--tls-ca=/credentials/tls.crt"]
    run_in(hosts, daemon, "fastrl-client", f"--connect=localhost:{port}", *secrets, "list")
    train_with_actor(
        hosts, daemon, command, process, container("actor", "actor"), services["actor"]["command"]
    )


def mount_secret(secret, credentials, folder, group):
    """As the kubelet does: root's files in the pod's group, behind links."""
    make_volume(folder / "..data", 0, group, 0o755)
    for item in secret.get(
        "items", [{"key": file.name, "path": file.name} for file in credentials.iterdir()]
    ):
        file = Path(shutil.copy(credentials / item["key"], folder / "..data" / item["path"]))
        os.chown(file, 0, group)
        file.chmod(secret["defaultMode"])
        (folder / item["path"]).symlink_to(file.relative_to(folder))


def test_kubernetes(image, hosts, source_dir, bin_dir, tmp_path):
    files = [source_dir / "docker/kubernetes" / name for name in ("daemon.yaml", "actors.yaml")]
    objects = {item["kind"]: item for file in files for item in yaml.safe_load_all(file.read_text())}
    name, service = objects["Service"]["metadata"]["name"], objects["Service"]["spec"]
    credentials = tmp_path / "credentials"
    subprocess.run(
        [bin_dir / "fastrl-client", "credentials", "--out", credentials, "--host", name], check=True
    )

    def pod(kind, host):
        spec = objects[kind]["spec"]["template"]["spec"]
        (container,), security = spec["containers"], spec["securityContext"]
        secrets = {volume["name"]: volume["secret"] for volume in spec["volumes"] if "secret" in volume}
        volumes = []
        for mount in container["volumeMounts"]:
            folder = make_volume(tmp_path / kind / mount["name"], 0, security["fsGroup"], 0o2775)
            if mount["name"] in secrets:
                mount_secret(secrets[mount["name"]], credentials, folder, security["fsGroup"])
            volumes.append((folder, mount["mountPath"], not mount.get("readOnly")))
        workdir = container.get("workingDir", image.workdir)
        return Container(image, host, security["runAsUser"], workdir, volumes), container

    assert service["selector"] == objects["StatefulSet"]["spec"]["template"]["metadata"]["labels"]
    (daemon, spec), (actor, actor_spec) = pod("StatefulSet", name), pod("Deployment", "actor")
    process = start_daemon(hosts, daemon, spec["command"])
    (port,) = {spec[f"{kind}Probe"]["grpc"]["port"] for kind in ("startup", "readiness", "liveness")}
    assert [port] == [entry["port"] for entry in service["ports"]]
    hosts.run(
        "actor", sys.executable, "-c", PROBE, f"{hosts.addresses[name]}:{port}", env={"PATH": os.defpath}
    )
    train_with_actor(hosts, daemon, spec["command"], process, actor, actor_spec["command"])


def test_systemd(image, hosts, source_dir, tmp_path):
    text = (source_dir / "docker/systemd/fastrld.service").read_text().replace("\\\n", " ")
    unit = dict(re.findall(r"^(\w+)=(.*)", text.replace("HOST=localhost", "HOST=daemon"), re.MULTILINE))
    variables = dict(word.split("=", 1) for word in shlex.split(unit["Environment"]))

    def command(key):
        return shlex.split(re.sub(r"\$\{(\w+)\}", lambda match: variables[match[1]], unit[key]))

    state = make_volume(tmp_path / "state", 999, 999, int(unit["StateDirectoryMode"], 8))
    volumes = [(image.prefix, "/usr/local", False), (state, f"/var/lib/{unit['StateDirectory']}", True)]
    daemon = Container(image, "daemon", 999, "/", volumes)
    run_in(hosts, daemon, *command("ExecStartPre"))
    process = start_daemon(hosts, daemon, command("ExecStart"))
    secrets = [f"--token-file={state}/credentials/client.token", f"--tls-ca={state}/credentials/tls.crt"]
    address = variables["LISTEN"].replace("0.0.0.0", "daemon")
    hosts.run("actor", image.prefix / "bin/fastrl-client", f"--connect={address}", *secrets, "list")
    train_across_a_restart(hosts, daemon, command("ExecStart"), process)
