"""Remote actors as their user starts them, and a stock gRPC client that plays one."""

import os
import queue
import re
import signal
import subprocess

from daemon_process import DEADLINE_SECONDS, wait_until

# Eight slots in four leases. While the brake is on it would last minutes, and without it a moment.
BRAKED = {"algo": "ppo", "env": "Braked", "n_envs": 8, "n_steps": 16, "steps": 24_576, "gamma": 0}
BRAKED |= {"n_epochs": 2, "learning_rate": 3e-3, "net_arch": [16], "threads": 1}
REMOTE = {"actors": 0, "remote_actors": 4}


class Actor:
    def __init__(self, command, output_path, variables):
        self.output_path = output_path
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FASTRL_")}
        with output_path.open("w") as output:
            command = ["env", "--default-signal=INT", *command]  # which a background test run ignores
            self.process = subprocess.Popen(command, stdout=output, stderr=output, env=inherited | variables)

    def said(self):
        return self.output_path.read_text()

    def wait_for(self, text, times=1):
        wait_until(lambda: self.said().count(text) >= times or self.process.poll() is not None)
        assert self.said().count(text) >= times, self.said()
        return self

    def status(self):
        return self.process.wait(DEADLINE_SECONDS)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.status()


class Actors:
    """Starts actors, all under one brake, which is on at first."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.started = []
        self.brake = folder / "brake"
        self.brake.touch()

    def start(self, address, *flags, program=None, launcher=(), **variables):
        command = [*launcher, program or self.program, "--connect", address, *flags]
        output_path = self.folder / f"actor-{len(self.started)}.txt"
        self.started.append(Actor(command, output_path, variables | {"PROBE_BRAKE": str(self.brake)}))
        return self.started[-1]

    def release_brake(self):
        self.brake.unlink()

    def close(self):
        for actor in self.started:
            actor.stop(signal.SIGKILL)
        assert not [
            actor.said() for actor in self.started if re.search("Sanitizer|runtime error", actor.said())
        ]


class PlayedActor:
    """One stream. Iterating gives the daemon's messages, keep-alives aside."""

    def __init__(self, api, channel, **hello):
        self.api = api
        self.outbox = queue.SimpleQueue()
        self.send(hello={"protocol_version": 1, "name": "played"} | hello)
        stub = api.actors_grpc.ActorsStub(channel)
        self.call = stub.Serve(iter(self.outbox.get, None), timeout=DEADLINE_SECONDS)
        self.call.add_callback(lambda: self.outbox.put(None))

    def send(self, **fields):
        self.outbox.put(self.api.actors.ActorMessage(**fields))

    def __iter__(self):
        return self

    def __next__(self):
        return next(message for message in self.call if not message.HasField("keep_alive"))

    def next(self, body):
        return next(message for message in self if message.HasField(body))

    def answer_offer(self, description):
        self.next("offer")
        self.send(description=description)
        return self


def describe(api, program, env):
    packed = subprocess.check_output([program, "--describe", "--env", env], timeout=DEADLINE_SECONDS)
    return api.actors.Description.FromString(packed)


def wait_for_progress(daemon, job, steps=256):
    return daemon.wait_for_steps(job, daemon.get(job).steps + steps)


def succeeded(daemon, job):
    job = daemon.wait(job)
    assert daemon.state(job) == "SUCCEEDED", daemon.log(job)
    return job
