"""Remote actors over TLS, and in network namespaces of their own."""

import signal
import subprocess
import uuid

import pytest
from daemon_process import SMALL_PPO, bearer, refusal, wait_until
from remote_actors import BRAKED, REMOTE, succeeded, wait_for_progress

DAEMON_HOST = "10.77.0.1"


class Network:
    """A namespace for the daemon, with a veth link to each of the others. This machine's own is untouched."""

    def __init__(self):
        self.prefix = f"frl-{uuid.uuid4().hex[:8]}"
        self.made = []

    def ip(self, machine, *commands):
        command = ["ip", "-n", f"{self.prefix}-{machine}", "-batch", "-"]
        subprocess.run(command, input="\n".join(commands), text=True, check=True)

    def make(self, machine):
        name = f"{self.prefix}-{machine}"
        subprocess.run(["ip", "netns", "add", name], check=True, capture_output=True, text=True)
        self.made.append(name)
        return ["ip", "netns", "exec", name]

    def add_machine(self, number):
        """Gives the launcher of a program there."""
        launcher = self.make(number)
        self.ip(
            "daemon",
            f"link add to{number} type veth peer name eth0 netns {self.prefix}-{number}",
            f"address add 10.77.{number}.1/24 dev to{number}",
            f"link set to{number} up",
        )
        self.ip(
            number,
            f"address add 10.77.{number}.2/24 dev eth0",
            "link set eth0 up",
            f"route add {DAEMON_HOST} via 10.77.{number}.1",
        )
        return launcher


@pytest.fixture
def network():
    network = Network()
    try:
        network.daemon_launcher = network.make("daemon")
    except subprocess.CalledProcessError as error:
        pytest.skip(f"network namespaces cannot be made here: {error.stderr}")
    try:
        network.ip("daemon", "link set lo up", f"address add {DAEMON_HOST} dev lo")
        yield network
    finally:
        for name in network.made:
            subprocess.run(["ip", "netns", "delete", name], check=True)


@pytest.mark.parametrize("pacing", ["lockstep", "free"])
def test_a_job_learns_through_a_partition_a_killed_actor_and_a_stopped_one(
    network, start_daemon, actors, pacing
):
    daemon = start_daemon(launcher=network.daemon_launcher, tcp=f"{DAEMON_HOST}:0", tls=True)
    job = daemon.submit(BRAKED | REMOTE | {"pacing": pacing, "actor_timeout": 2, "eval_episodes": 50})
    _, *flags = daemon.tcp_flags("actor")
    crew = [actors.start(*flags, "--job", job.id, launcher=network.add_machine(n)) for n in (1, 2, 3, 4)]
    for actor in crew:
        actor.wait_for("serving job")
    wait_for_progress(daemon, job)

    def wait_for_loss(machine, cause):
        wait_until(
            lambda: any(
                f"(10.77.{machine}.2:" in line and cause in line for line in daemon.log(job).splitlines()
            )
        )

    cut_off, killed, stopped, spared = crew
    network.ip("daemon", "link set to1 down")
    killed.process.kill()
    stopped.process.send_signal(signal.SIGSTOP)
    wait_for_loss(1, "finished no env step for 2 s")
    wait_for_loss(2, "was lost")
    wait_for_loss(3, "finished no env step for 2 s")
    assert wait_for_progress(daemon, job).connected_actors <= 1

    cut_off.wait_for("the daemon has been silent for 5 s")
    network.ip("daemon", "link set to1 up")
    stopped.process.send_signal(signal.SIGCONT)
    cut_off.wait_for("serving job", times=2)
    stopped.wait_for("serving job", times=2)
    actors.release_brake()

    job = succeeded(daemon, job)
    assert job.steps >= BRAKED["steps"] and job.actor_restarts >= 3
    assert job.evaluation.return_mean > 8  # of 10; random play and any fixed action earn 3.3
    assert [actor.status() for actor in (cut_off, stopped, spared)] == [0, 0, 0]


@pytest.mark.sanitized
def test_an_actor_with_the_wrong_token_or_certificate_gives_up(start_daemon, actors):
    daemon = start_daemon(tcp="127.0.0.1:0", tls=True)
    other = start_daemon("other", tcp="127.0.0.1:0", tls=True)
    for token_of, certificate_of, reason in [(other, daemon, "token"), (daemon, other, "certificate")]:
        token, certificate = token_of.credentials / "actor.token", certificate_of.credentials / "tls.crt"
        actor = actors.start(daemon.tcp_address, "--token-file", token, "--tls-ca", certificate)
        assert actor.status() == 2 and reason in actor.said() and "trying again" not in actor.said()


def test_a_remote_call_cannot_claim_a_childs_ticket(api, start_daemon, probe_actor, short_dir):
    script = short_dir / "late-actor"
    wait = f'case "$*" in *--ticket*) until [ -e "{short_dir}/go" ]; do sleep 0.02; done;; esac'
    script.write_text(f'#!/bin/sh\n{wait}\nexec "{probe_actor}" "$@"\n')
    script.chmod(0o755)
    daemon = start_daemon(actor=script, tcp="127.0.0.1:0", tls=True)
    job = daemon.submit(SMALL_PPO)
    wait_until(lambda: "actor 0 is process" in daemon.log(job))

    hello = api.actors.ActorMessage(hello={"protocol_version": 1, "job_id": job.id, "ticket": 1})
    with daemon.tcp_channel() as channel:
        stream = api.actors_grpc.ActorsStub(channel).Serve(
            iter([hello]), metadata=bearer(daemon.token("actor"))
        )
        assert refusal(next, stream) == (
            "PERMISSION_DENIED",
            "a ticket is only for the daemon's own children",
        )
    (short_dir / "go").touch()
    assert succeeded(daemon, job).actor_restarts == 0
