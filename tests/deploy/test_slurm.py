"""The scripts of docker/slurm on a real Slurm. However it interrupts a run, the policy has the same bits."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from hosts import Hosts, wait_until
from slurm_cluster import NODES, Slurm

STEPS = 400_000
JOB = {
    "algo": "dqn",
    "env": "CartPole-v1",
    "steps": STEPS,
    "n_envs": 4,
    "net_arch": [16],
    "learning_starts": 200,
    "learning_rate": "lin_1e-3",
    "threads": 1,
    "eval_episodes": 1,
    "log_every": 5000,
    "checkpoint_every": 20_000,
    "actor_timeout": 600,
}


@pytest.fixture
def slurm(bin_dir, build_dir, tmp_path):
    cache = re.search(r"\nFASTRL_DEPS_DIR:\w+=(.*)", (build_dir / "CMakeCache.txt").read_text())[1]
    programs = Path(cache) / "slurm"
    if not programs.exists():
        pytest.skip("needs Debian's Slurm, which ./dev test python unpacks")
    (tmp_path / "job.yaml").write_text(json.dumps(JOB))
    with contextlib.closing(Hosts(tmp_path, NODES)) as hosts:
        yield Slurm(hosts, programs, bin_dir)


def hold_midway(slurm, run, node):
    """Stops the run's daemon once it has a checkpoint, so that it cannot end before Slurm acts."""
    wait_until(lambda: list(run.glob("checkpoint/[!.]*")), f"{run} has a checkpoint", 0.005)
    (daemon,) = slurm.hosts.processes(node, "fastrld")
    os.kill(daemon, signal.SIGSTOP)
    return daemon


def paused_steps(run):
    """Where the run paused, which must be at a checkpoint, midway."""
    wait_until((run / "result.json").exists, f"{run} is at rest")
    result = json.loads((run / "result.json").read_text())
    assert result["state"] == "paused"
    assert 0 < result["checkpoint_steps"] == result["steps"] < STEPS
    return result["steps"]


def check_finished(slurm, job, run, seed, restarts, bin_dir):
    straight = run.with_name(f"straight-{seed}")
    train = [bin_dir / "fastrl-client", "train", "job.yaml", "--seed", str(seed), "--out", straight]
    subprocess.run(train, cwd=slurm.hosts.folder, check=True, capture_output=True)
    shown = slurm.wait(job)
    assert (shown["JobState"], shown["Restarts"]) == ("COMPLETED", str(restarts))
    assert (run / "policy.safetensors").read_bytes() == (straight / "policy.safetensors").read_bytes()


def test_an_array_survives_preemption_and_the_time_limit(slurm, source_dir, bin_dir, tmp_path):
    script = source_dir / "docker/slurm/array.sbatch"
    (tmp_path / "sweep.yaml").write_text(json.dumps(JOB | {"seeds": 3}))

    seeds = slurm.submit("--array=1-2", "--nodelist=node2", "--exclusive", script, "train", "out", "job.yaml")
    hold_midway(slurm, tmp_path / "out/seed-1", "node2")  # Slurm sends SIGCONT before SIGTERM
    slurm.submit("--partition=urgent", "--nodelist=node2", "--exclusive", "--wrap=true")
    paused_steps(tmp_path / "out/seed-1")

    # The signal that the script asks for before its time limit, which itself is a minute at the least.
    sweep = slurm.submit("--array=3", "--nodelist=node3", script, "sweep", "swept", "sweep.yaml")
    (swept,) = wait_until(lambda: list(tmp_path.glob("swept/*seed=3")), "the sweep's job has begun", 0.005)
    daemon = hold_midway(slurm, swept, "node3")
    slurm.run("scancel", "--batch", "--signal=USR1", f"{sweep}_3")
    wait_until(lambda: "pausing" in (tmp_path / f"slurm-{sweep}_3.out").read_text(), "the job is pausing")
    os.kill(daemon, signal.SIGCONT)
    paused_steps(swept)

    check_finished(slurm, f"{seeds}_1", tmp_path / "out/seed-1", 1, 1, bin_dir)
    check_finished(slurm, f"{seeds}_2", tmp_path / "out/seed-2", 2, 0, bin_dir)
    check_finished(slurm, f"{sweep}_3", swept, 3, 1, bin_dir)
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_learner_with_actors_on_other_nodes_survives_a_requeue(slurm, source_dir, bin_dir, tmp_path):
    script, run = source_dir / "docker/slurm/distributed.sbatch", tmp_path / "run"
    job = slurm.submit("--ntasks-per-node=2", script, "run", "job.yaml", "--seed=7")
    hold_midway(slurm, run, "node1")
    wait_until(
        lambda: [len(slurm.hosts.processes(node, "fastrl-actor")) for node in NODES] == [0, 2, 2],
        "the actors are on the other nodes",
    )
    slurm.run("scontrol", "requeue", job)
    paused_steps(run)

    check_finished(slurm, job, run, 7, 1, bin_dir)
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_bad_job_fails_at_once_with_its_message(slurm, source_dir, tmp_path):
    words = ["out", "job.yaml", "--set", "gama=1"]
    jobs = [
        slurm.submit(
            "--array=1", "--output=array.out", source_dir / "docker/slurm/array.sbatch", "train", *words
        ),
        slurm.submit("--output=distributed.out", source_dir / "docker/slurm/distributed.sbatch", *words),
    ]
    for job, name in zip(jobs, ["array", "distributed"], strict=True):
        shown = slurm.wait(job)
        assert (shown["JobState"], shown["ExitCode"], shown["Restarts"]) == ("FAILED", "2:0", "0")
        assert 'did you mean "gamma"' in (tmp_path / f"{name}.out").read_text()
    assert list((tmp_path / "tmp").iterdir()) == []
