"""Whole jobs on the envs of probe_layouts.c, which fail on a forbidden action."""

from pathlib import Path

import numpy as np
import pytest
from client_process import job_flags
from daemon_process import SMALL_PPO, policy_bytes, score
from dataset_file import Episode, write_dataset
from safetensors.numpy import load_file

BANDIT = {"gamma": 0, "eval_episodes": 50, "threads": 1, "net_arch": [32]}
PPO = BANDIT | {
    "algo": "ppo",
    "n_envs": 4,
    "n_steps": 128,
    "batch_size": 128,
    "n_epochs": 4,
    "learning_rate": 3e-3,
}
A2C = BANDIT | {"algo": "a2c", "n_envs": 16, "learning_rate": 5e-3}
REINFORCE = BANDIT | {"algo": "reinforce", "n_envs": 4, "n_steps": 32, "learning_rate": 1e-2}
DQN = BANDIT | {
    "algo": "dqn",
    "n_envs": 4,
    "train_freq": 1,
    "learning_rate": "lin_3e-3",
    "exploration_final_eps": 0.5,
}
SAC = BANDIT | {"algo": "sac", "batch_size": 64, "learning_rate": 3e-3, "ent_coef": 0.01}
CLONING = {"algo": "bc", "steps": 1000, "learning_rate": "lin_1e-2", "net_arch": [32], "threads": 1}


@pytest.fixture
def on_probes(client, probe_actor):
    client.env["FASTRL_ACTOR"] = str(probe_actor)
    return client


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        pytest.param("MaskedChoices", PPO | {"normalize": True}, id="ppo-primed"),
        pytest.param("MaskedDials", A2C, id="a2c"),
        pytest.param("MaskedSwitches", REINFORCE, id="reinforce"),
        pytest.param("MaskedChoices", DQN | {"frame_stack": 2}, id="dqn-stacked"),
        pytest.param("MaskedChoices", DQN | {"dueling": True, "double_q": True}, id="dqn-duelling"),
    ],
)
def test_the_best_allowed_action_is_learnt(daemon, probe_actor, env, settings):
    # Of 10. Random allowed actions earn 3.9 on the choices, 6.0 on the dials and 7.5 on the switches.
    job = daemon.train(settings | {"env": env, "steps": 30_000})
    assert score(probe_actor, job, "policy") == job.evaluation.return_mean > 9.3


@pytest.mark.sanitized
def test_masks_hold_under_transforms_whatever_the_actors(daemon):
    job = SMALL_PPO | {
        "env": "MaskedSecret",
        "n_envs": 3,
        "frame_stack": 3,
        "action_repeat": 4,
        "normalize": True,
    }
    alone, spread = (daemon.train(job | {"actors": actors}) for actors in (1, 3))
    assert policy_bytes(alone) == policy_bytes(spread)


def action_error(job):
    """The mean distance from the best action of a policy with one hidden layer, worked out from its file."""
    weights = load_file(Path(job.run_dir) / "policy.safetensors")
    cues = np.random.default_rng(0).uniform(-1, 1, (1000, 4))
    is_sac = "log_std" not in weights
    hidden = cues @ weights["actor.0.weight"].T + weights["actor.0.bias"]
    hidden = np.maximum(hidden, 0) if is_sac else np.tanh(hidden)
    means = (hidden @ weights["actor.1.weight"].T + weights["actor.1.bias"])[:, 0]
    return np.abs((np.tanh(means) if is_sac else means.clip(-1, 1)) - cues[:, 0]).mean()


@pytest.mark.parametrize(
    "settings",
    [PPO | {"steps": 40_000, "max_grad_norm": 100, "learning_rate": "lin_1e-2"}, SAC | {"steps": 4000}],
    ids=["ppo", "sac"],
)
def test_a_critic_that_sees_the_luck_teaches_a_better_policy(daemon, settings):
    told, untold = (daemon.train(settings | {"env": env}) for env in ("Secret", "UntoldSecret"))
    assert action_error(told) < min(0.15, action_error(untold) / 2)


def test_a_recording_is_cloned_preloaded_and_started_from(on_probes):
    def train(job, out):
        return on_probes.json("train", *job_flags(job), "--out", out)

    expert = train(PPO | {"env": "MaskedChoices", "steps": 10_000}, "expert")
    recording = PPO | {"steps": 2000, "learning_rate": 0, "save_dataset": True, "init_from": "expert"}
    train(recording | {"env": "MaskedSecret"}, "recorded")

    # The clone reads no secret, so it can be scored where there is no luck.
    cloning = job_flags(CLONING | {"env": "MaskedSecret", "dataset": "recorded"})
    _, said = on_probes.run("train", *cloning, "--out", "clone")
    assert "warning: the env's critic-only observations go unused" in said
    assert "critic-only observations go unused" in (on_probes.cwd / "clone/log").read_text()
    held = PPO | {
        "env": "MaskedChoices",
        "steps": 1,
        "learning_rate": 0,
        "activation_fn": "relu",
        "init_from": "clone",
    }
    assert min(expert["eval_return_mean"], train(held, "scored")["eval_return_mean"]) > 9

    preloaded = DQN | {"env": "MaskedSecret", "steps": 400, "dataset": "recorded"}
    assert train(preloaded, "preloaded")["updates"] > 0
    _, warnings = on_probes.run("check", *job_flags(preloaded))
    assert "go unused, since dqn's Q network is its policy" in warnings


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"mask_size": "5"}, "end with 0 critic-only numbers and a mask of 5, and the env's with 2 and 5"),
        ({"critic_only_size": "2"}, "end with 2 critic-only numbers and a mask of 0"),
        (
            {"critic_only_size": "2", "mask_size": "5"},
            "episode 0, step 1: `actions`[0] is 2, which the mask at the end of its observation forbids",
        ),
    ],
    ids=["no-secret", "no-mask", "forbidden"],
)
def test_a_dataset_must_fit_the_secrets_and_the_masks(on_probes, metadata, message):
    observations = np.ones((3, 4 + 2 + 5))
    observations[1, -2] = 0
    dataset = write_dataset(
        on_probes.cwd / "data", [Episode(observations, np.full((2, 1), 2), np.zeros(2))], **metadata
    )
    assert message in on_probes.refusal(
        "check", *job_flags(CLONING | {"env": "MaskedSecret", "dataset": dataset})
    )
