"""`replay_storage: mmap` through the daemon: its files, its admission and its results."""

import re
import signal
from pathlib import Path

import pytest
from client_process import job_flags
from daemon_process import SMALL_SAC, policy_bytes, refusal

MAPPED = {"replay_storage": "mmap"}
MEBIBYTE = 1 << 20


def check(daemon, job):
    return daemon.call("Check", job_yaml=str(job)).needs


def mapped_bytes(daemon, folder):
    """Of the daemon's mappings of files in the folder, all of which must be nameless."""
    lines = [
        line
        for line in Path(f"/proc/{daemon.process.pid}/maps").read_text().splitlines()
        if f"{folder}/" in line
    ]
    assert all(line.endswith("(deleted)") for line in lines)
    ranges = [line.split()[0].split("-") for line in lines]
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


@pytest.mark.sanitized
def test_a_mapped_replay_gives_the_same_policy(daemon):
    job = SMALL_SAC | {"buffer_size": 150, "n_envs": 2, "n_steps": 3, "replay_sampler": "prioritized"}
    in_memory, mapped = daemon.train(job), daemon.train(job | MAPPED)
    assert policy_bytes(in_memory) == policy_bytes(mapped)
    assert mapped_bytes(daemon, mapped.run_dir) == 0


def test_its_files_have_no_name_even_after_a_kill(daemon):
    settings = SMALL_SAC | MAPPED | {"steps": 10**9}
    job = daemon.wait_for_steps(daemon.submit(settings))
    assert mapped_bytes(daemon, job.run_dir) == pytest.approx(
        check(daemon, settings).disk_bytes, abs=3 * 65536
    )
    daemon.stop(signal.SIGKILL)
    left = {path.name for path in Path(job.run_dir).iterdir() if not path.name.startswith("events.")}
    assert left <= {"job.yaml", "log", "metrics.csv", "policy.safetensors"}


def test_it_counts_against_disk_and_not_memory(daemon):
    job = SMALL_SAC | {"buffer_size": 10**7}
    in_memory, mapped = check(daemon, job), check(daemon, job | MAPPED)
    assert in_memory.disk_bytes == 0
    assert mapped.disk_bytes == 10**7 * (3 * 4 * 17 / 16 + 4 + 20) + 2 * 3 * 4
    assert mapped.memory_bytes == in_memory.memory_bytes - mapped.disk_bytes < 10 * MEBIBYTE

    vast = SMALL_SAC | {"env": "Wide", "buffer_size": 2 * 10**9}
    _, message = refusal(daemon.submit, vast)
    assert "lower buffer_size, or set replay_storage: mmap" in message
    code, message = refusal(daemon.submit, vast | MAPPED)
    assert code == "INVALID_ARGUMENT"
    assert re.search(r"replay needs \d+ MiB of disk, and .* has \d+ MiB free", message)


def test_check_measures_the_disk_that_train_would_use(client):
    vast = job_flags(SMALL_SAC | MAPPED | {"frame_stack": 1024, "buffer_size": 2 * 10**9})
    assert f"that of {client.cwd}/runs/" in client.refusal("check", *vast)
    assert f"that of {client.cwd}/far/run has" in client.refusal("check", *vast, "--out", "far/run")
    client.run("check", *job_flags(SMALL_SAC | MAPPED), "--out", "far/run")
    assert list(client.cwd.iterdir()) == []
    (client.cwd / "log").touch()
    assert "already holds a run" in client.refusal("check", *job_flags(SMALL_SAC), "--out", ".")


def test_it_runs_where_memory_would_not_hold_it(start_daemon):
    daemon = start_daemon(launcher=("prlimit", f"--data={160 * MEBIBYTE}"))
    job = SMALL_SAC | {"env": "Wide", "batch_size": 8, "net_arch": [4], "threads": 1, "eval_episodes": 0}
    step_bytes = check(daemon, job | MAPPED | {"buffer_size": 1000}).disk_bytes / 2000
    steps = int(200 * MEBIBYTE / step_bytes)
    job |= {"steps": steps, "buffer_size": steps, "learning_starts": steps - 50}
    assert "out of memory" in daemon.fail(job)[0].error.message
    assert daemon.train(job | MAPPED).updates == 50


def test_files_that_cannot_be_reserved_pause_only_their_job(start_daemon):
    daemon = start_daemon(launcher=("prlimit", f"--fsize={MEBIBYTE}"))
    paused = daemon.wait(daemon.submit(SMALL_SAC | MAPPED))
    assert daemon.state(paused) == "PAUSED" and "replay cannot be kept on disk" in paused.note
    daemon.train(SMALL_SAC | MAPPED | {"buffer_size": 1000})
