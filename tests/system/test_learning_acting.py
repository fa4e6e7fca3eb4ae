"""Whole jobs with actions of several choices, and with state-dependent exploration."""

import pytest
from daemon_process import SMALL_PPO, SMALL_SAC, policy_bytes, refusal, score

PPO = {"algo": "ppo", "n_envs": 4, "n_steps": 128, "batch_size": 128, "n_epochs": 4, "learning_rate": 1e-3}
A2C = {"algo": "a2c", "n_envs": 16, "learning_rate": 2e-3}

# After the zoo's settings, the second with fewer steps and a smaller batch.
PENDULUM = {"algo": "ppo", "env": "Pendulum-v1", "steps": 100_000, "n_envs": 4, "n_steps": 1024, "gamma": 0.9}
PENDULUM |= {"learning_rate": 1e-3, "use_sde": True, "sde_sample_freq": 4}
MOUNTAIN_CAR = {"algo": "sac", "env": "MountainCarContinuous-v0", "steps": 20_000, "batch_size": 128}
MOUNTAIN_CAR |= {"ent_coef": 0.1, "train_freq": 32, "gradient_steps": 32, "gamma": 0.9999, "tau": 0.01}
MOUNTAIN_CAR |= {"learning_starts": 0, "use_sde": True, "log_std_init": -3.67, "net_arch": [64, 64]}


@pytest.mark.parametrize("env", ["Dials", "Switches"])
@pytest.mark.parametrize("settings", [PPO, A2C], ids=["ppo", "a2c"])
def test_several_choices_are_learnt(daemon, probe_actor, settings, env):
    # The env fails on an action outside its space. No fixed action earns more than 5 of the 10.
    job = daemon.train(settings | {"env": env, "steps": 60_000, "gamma": 0})
    assert score(probe_actor, job, "policy") == job.evaluation.return_mean > 8.5


def test_an_algorithm_without_several_choices_refuses_them(daemon):
    code, message = refusal(daemon.submit, {"algo": "dqn", "env": "Dials"})
    assert (
        code == "INVALID_ARGUMENT" and "dqn cannot train Dials, whose actions are multi-discrete" in message
    )


@pytest.mark.parametrize(
    ("env", "text"), [("Dials", "3 integers, with ranges that differ"), ("Switches", "4 bits")]
)
def test_check_describes_the_actions(daemon, client, env, text):
    assert text in client.text("check", "--connect", daemon.address, "--algo", "ppo", "--env", env)


def test_ppo_with_sde_learns_pendulum(daemon):
    assert daemon.train(PENDULUM | {"eval_episodes": 100}).evaluation.return_mean > -350


def test_sac_with_sde_swings_the_car_up_the_mountain(daemon):
    # A policy that never finds the flag learns to stand still, and earns 0.
    assert daemon.train(MOUNTAIN_CAR).evaluation.return_mean > 70


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "settings", [SMALL_PPO | {"squash_output": True}, SMALL_SAC | {"train_freq": 8}], ids=["ppo", "sac"]
)
def test_actors_do_not_change_what_sde_learns(daemon, settings):
    settings = settings | {"env": "Pendulum-v1", "n_envs": 3, "use_sde": True, "sde_sample_freq": 3}
    policies = [policy_bytes(daemon.train(settings | {"actors": actors})) for actors in (1, 3)]
    assert policies[0] == policies[1]
