"""Wherever a checkpoint or a pause falls among rounds, orders and evaluations, the result is the same."""

import random
import time

import pytest
from daemon_process import SMALL_PPO, SMALL_SAC, policy_bytes, wait_until

EVALUATED = {"eval_every": 96, "eval_episodes": 2, "eval_max_steps": 30, "n_envs": 3, "log_every": 48}
JOBS = {
    "ppo": SMALL_PPO | EVALUATED | {"steps": 30000, "n_steps": 16, "batch_size": 24, "actors": 2},
    "ppo-lagged-primed": SMALL_PPO
    | EVALUATED
    | {"steps": 20000, "n_steps": 16, "batch_size": 24, "chunk_steps": 4, "policy_lag": 3, "normalize": True},
    "sac-lagged": SMALL_SAC | EVALUATED | {"steps": 9000, "chunk_steps": 5, "policy_lag": 2, "actors": 3},
}


def outcome(daemon, job):
    """What must not differ. Evaluations come back beside learning, so only each curve has an order."""
    points = [(p.name, p.step, repr(p.value)) for p in daemon.metrics(job) if p.name != "charts/SPS"]
    curves = sorted(points, key=lambda point: point[0])
    return policy_bytes(job), policy_bytes(job, "best"), curves, job.updates, job.episodes, job.evaluation


@pytest.mark.parametrize("name", JOBS)
def test_checkpoints_and_pauses_at_random_moments_change_nothing(daemon, name):
    straight = daemon.train(JOBS[name] | {"checkpoint_every": 0, "final_checkpoint": False})
    assert straight.checkpoint_steps == 0

    moments = random.Random(name)
    job = daemon.submit(JOBS[name] | {"checkpoint_every": 500})
    pauses = []
    for _ in range(12):
        time.sleep(moments.uniform(0, 0.04))
        job = daemon.call("Pause", id=job.id)
        if daemon.state(job) != "PAUSED":
            break
        assert job.checkpoint_steps == job.steps
        pauses.append(job.steps)
        daemon.call("Resume", id=job.id)
    job = daemon.wait(job)

    assert daemon.state(job) == "SUCCEEDED", job.error.message
    assert pauses and pauses == sorted(pauses)
    assert (job.checkpoint_steps, job.actor_restarts) == (job.total_steps, 0)
    assert outcome(daemon, job) == outcome(daemon, straight)


def test_a_pause_waits_for_a_stuck_env_only_until_its_deadline(daemon):
    job = daemon.submit(SMALL_PPO | {"env": "Sleeps", "actor_timeout": 1})
    wait_until(lambda: "asleep" in daemon.log(job))
    paused = daemon.call("Pause", id=job.id)
    assert daemon.state(paused) == "PAUSED"
    assert paused.checkpoint_steps == paused.steps
    assert daemon.log(job).count("asleep") == 1
