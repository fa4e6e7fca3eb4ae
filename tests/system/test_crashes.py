"""Killed daemons, damaged checkpoints and full disks cost a job nothing but time."""

import json
import random
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from daemon_process import DEADLINE_SECONDS, IDLE, SMALL_PPO, SMALL_SAC, refusal, wait_until
from run_outcomes import checkpoints, outcome

EVALUATED = {"eval_episodes": 1, "eval_max_steps": 40, "threads": 1}
JOBS = {
    "ppo": SMALL_PPO
    | {"steps": 80_000, "n_envs": 4, "learning_rate": "lin_1e-3", "normalize": True, "eval_every": 8192},
    "sac": SMALL_SAC | {"steps": 6000, "buffer_size": 2000, "eval_every": 1000},
    "hopper": SMALL_PPO | {"env": "Hopper-v5", "steps": 3072, "n_envs": 2, "eval_every": 1024},
}
KILLS = 8


def is_saving(job):
    return any(Path(job.run_dir).glob("checkpoint/.*.tmp"))


def kill_during_a_save(daemon, job):
    """Whether it left half a checkpoint. The daemon is stopped for each look."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (Path(job.run_dir) / "result.json").exists():
        assert time.monotonic() < deadline
        daemon.process.send_signal(signal.SIGSTOP)
        if is_saving(job):
            break
        daemon.process.send_signal(signal.SIGCONT)
        time.sleep(0.001)
    daemon.stop(signal.SIGKILL)
    return is_saving(job)


@pytest.mark.parametrize("name", JOBS)
def test_kills_at_random_moments_change_no_bit(start_daemon, name):
    settings = JOBS[name] | EVALUATED
    daemon = start_daemon()
    straight = daemon.train(settings | {"checkpoint_every": 0})
    job = daemon.submit(settings | {"checkpoint_every": settings["steps"] // 24})

    moments = random.Random(name)
    torn_saves = 0
    for kill, share in enumerate(sorted(moments.uniform(0, 0.7) for _ in range(KILLS))):
        if kill % 4:  # the others fall while the job is being started or restored
            daemon.wait_for_steps(job, share * job.total_steps)
        if kill % 2:
            torn_saves += kill_during_a_save(daemon, job)
        else:
            time.sleep(moments.uniform(0, 0.02))
            daemon.stop(signal.SIGKILL)
        daemon = start_daemon()

    job = daemon.wait(job)
    assert daemon.state(job) == "SUCCEEDED", job.error.message
    assert torn_saves > 0 and not is_saving(job)
    assert daemon.log(job).count("started on") > 2
    assert outcome(job.run_dir) == outcome(straight.run_dir)
    for field in ("updates", "episodes", "recent_return", "evaluation", "best_evaluation"):
        assert getattr(job, field) == getattr(straight, field)


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(daemon):
    settings = JOBS["sac"] | EVALUATED | {"checkpoint_every": 1000, "log_every": 100}
    straight = daemon.train(settings | {"steps": 3000})
    job = daemon.train(settings | {"steps": 1500})
    older, newest = checkpoints(job.run_dir)
    sound = older.read_bytes()
    damage(newest)
    damage(older)

    assert "checkpoint" in refusal(daemon.call, "Resume", id=job.id, steps=3000)[1]
    assert daemon.get(job) == job

    older.write_bytes(sound)
    job = daemon.wait(daemon.call("Resume", id=job.id, steps=3000))
    assert daemon.state(job) == "SUCCEEDED" and newest.name in daemon.log(job)
    assert outcome(job.run_dir) == outcome(straight.run_dir)


class SmallDisk:
    """A daemon whose data is on a tmpfs that only it has mounted."""

    def __init__(self, start_daemon, folder):
        mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"', folder]
        folder.mkdir(parents=True)
        if subprocess.run([*mount, "true"], check=False, capture_output=True).returncode != 0:
            pytest.skip("this user may not mount a tmpfs")
        self.daemon = start_daemon(launcher=mount)
        self.root = f"/proc/{self.daemon.process.pid}/root"
        self.ballast = Path(f"{self.root}{folder}/ballast")

    def fill(self):
        with pytest.raises(OSError, match="No space"), self.ballast.open("ab") as file:
            file.write(bytes(8 << 20))

    def free(self):
        self.ballast.unlink()


class SizeLimit:
    """A daemon that can write no byte at all, as when a quota is used up."""

    root = ""

    def __init__(self, start_daemon, folder):
        self.daemon = start_daemon()

    def limit(self, size):
        resource.prlimit(self.daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def fill(self):
        self.limit(0)

    def free(self):
        self.limit(resource.RLIM_INFINITY)


@pytest.mark.parametrize("kind", [SmallDisk, SizeLimit])
def test_a_full_disk_pauses_a_job_and_refuses_new_ones(start_daemon, short_dir, kind):
    settings = SMALL_SAC | {
        "eval_episodes": 0,
        "buffer_size": 2000,
        "steps": 10**9,
        "checkpoint_every": 500,
        "log_every": 16,
    }
    disk = kind(start_daemon, short_dir / "daemon" / "data")
    daemon = disk.daemon
    job = daemon.wait_for_steps(daemon.submit(settings), 600)
    disk.fill()

    paused = daemon.wait(job)
    assert daemon.state(paused) == "PAUSED" and "the disk is full" in paused.note
    disk.fill()  # what the job's half-written files gave back
    assert re.search("No space|too large|disk is full", refusal(daemon.submit, SMALL_PPO)[1])
    assert [listed.id for listed in daemon.call("List").jobs] == ["1"]

    disk.free()
    daemon.wait_for_steps(daemon.call("Resume", id=job.id), paused.steps + 500)
    job = daemon.call("Pause", id=job.id)
    straight = daemon.train(settings | {"steps": job.steps}, short_dir / "straight")
    assert outcome(disk.root + job.run_dir) == outcome(straight.run_dir)


def test_what_the_store_could_not_take_is_written_later(start_daemon):
    disk = SizeLimit(lambda: start_daemon(flags=["--max-running", "1"]), None)
    daemon = disk.daemon
    daemon.submit(IDLE)
    waiting = daemon.submit(SMALL_PPO)
    disk.fill()
    assert daemon.state(daemon.call("Cancel", id=waiting.id)) == "CANCELLED"
    disk.free()
    assert daemon.stop() == 0
    daemon = start_daemon()
    assert daemon.state(daemon.get(waiting)) == "CANCELLED"


def test_a_job_that_keeps_killing_the_daemon_runs_alone_and_is_then_paused(start_daemon):
    daemon = start_daemon()
    culprit, bystander = (daemon.submit(IDLE | {"checkpoint_every": 0}) for _ in range(2))
    for death in range(25):
        wait_until(lambda: daemon.log(culprit).count("started on") > death)  # noqa: B023
        if death < 10:
            wait_until(lambda: daemon.log(bystander).count("started on") > death)  # noqa: B023
        else:
            assert "waiting to run alone" in daemon.get(bystander).note
        daemon.stop(signal.SIGKILL)
        daemon = start_daemon()

    paused = daemon.wait(culprit)
    assert daemon.state(paused) == "PAUSED" and "died 25 times" in paused.note
    assert json.loads((Path(culprit.run_dir) / "result.json").read_text())["note"] == paused.note
    daemon.wait_for_steps(bystander)
    daemon.call("Cancel", id=bystander.id)
    daemon.wait_for_steps(daemon.call("Resume", id=culprit.id))
