"""Transforms in whole jobs: they reach actors, evaluation and the policy file, and leave returns alone."""

import json

import pytest
from client_process import job_flags
from daemon_process import SMALL_PPO, policy_bytes
from safetensors import safe_open

TRANSFORMS = {"max_episode_steps": 25, "action_repeat": 3, "frame_stack": 4}


@pytest.mark.sanitized
def test_eval_repeats_the_evaluation_of_a_transformed_job(client):
    job = SMALL_PPO | TRANSFORMS | {"env": "Reacher-v5", "steps": 256, "seed": 5}
    trained = client.json("train", *job_flags(job), "--out", "run")
    assert trained["eval_length_mean"] == 9
    assert trained["episodes"] == trained["steps"] // 9
    assert client.json("eval", "run", "--seed", "5")["eval_return_mean"] == trained["eval_return_mean"]

    with safe_open(client.cwd / "run/policy.safetensors", "numpy") as policy:
        assert json.loads(policy.metadata()["transforms"]) == TRANSFORMS
        assert policy.get_tensor("actor.0.weight").shape[1] == 40
    assert "size 10, and the env's have size 8" in client.refusal("eval", "run", "--env", "Swimmer-v5")


def test_returns_are_reported_in_the_envs_own_reward(client):
    job = SMALL_PPO | {"env": "MountainCar-v0", "steps": 256, "max_episode_steps": 250, "action_repeat": 8}
    trained = client.json(
        "train", *job_flags(job | {"reward_scale": 0.1, "reward_clip": 0.5}), "--out", "run"
    )
    assert (trained["recent_return"], trained["eval_return_mean"]) == (-250, -250)


def test_without_a_time_limit_evaluation_is_capped(client):
    job = SMALL_PPO | {
        "env": "Pendulum-v1",
        "steps": 1024,
        "max_episode_steps": "none",
        "eval_max_steps": 300,
    }
    trained = client.json("train", *job_flags(job), "--out", "run")
    assert (trained["episodes"], trained["eval_length_mean"], trained["eval_capped_episodes"]) == (0, 300, 10)


def test_slots_that_end_at_different_steps_do_not_depend_on_their_actor(daemon):
    job = SMALL_PPO | TRANSFORMS | {"env": "CartPole-v1", "n_envs": 5, "steps": 640}
    alone, spread = (daemon.train(job | {"actors": actors}) for actors in (1, 3))
    assert policy_bytes(alone) == policy_bytes(spread)
