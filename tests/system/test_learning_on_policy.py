"""A2C and REINFORCE through the daemon: they learn, and repeat bit for bit."""

import pytest
from daemon_process import policy_bytes

REINFORCE = {"algo": "reinforce", "n_steps": 500, "learning_rate": "lin_3e-3"}
JOBS = {
    "a2c": {"algo": "a2c", "n_envs": 8, "n_steps": 16, "learning_rate": "lin_2e-3"},
    "reinforce": REINFORCE,
    "reinforce-plain": REINFORCE | {"baseline": False},
}


# Random play scores 22, and the wrong sign 9. These methods can lose what they have learnt, so the best
# tenth of the run counts.
@pytest.mark.parametrize("name", JOBS)
def test_learns_cartpole(daemon, name):
    job = daemon.train(
        JOBS[name] | {"env": "CartPole-v1", "steps": 150_000, "log_every": 15_000, "threads": 1}
    )
    assert max(point.value for point in daemon.metrics(job, "charts/episodic_return")) >= 200


# The box's centre earns -6.75.
@pytest.mark.parametrize("name", JOBS)
def test_learns_continuous_actions(daemon, name):
    settings = {"env": "OffsetBox", "gamma": 0, "steps": 30_000, "n_envs": 8, "n_steps": 16, "threads": 1}
    settings[
        "log_std_init"
    ] = -2  # a wide Gaussian is clipped so often that its best mean lies outside the box
    assert daemon.train(JOBS[name] | settings).evaluation.return_mean > -1


SEEING = {
    "ppo": {"algo": "ppo", "steps": 6000, "n_steps": 32, "n_epochs": 4, "ent_coef": 0.05},
    "a2c": {"algo": "a2c", "steps": 8000},
}


# Chance earns 2.5 of 10.
@pytest.mark.parametrize(("env", "policy"), [("BarLast", "CnnPolicy"), ("Bars", "MultiInputPolicy")])
@pytest.mark.parametrize("name", SEEING)
def test_learns_from_images(daemon, name, env, policy):
    features = {"features_dim" if policy == "CnnPolicy" else "cnn_output_dim": 16}
    network = {"policy": policy, "cnn_arch": [[8, 3, 2], [8, 2, 1]]} | features
    settings = {"env": env, "n_envs": 8, "gamma": 0, "learning_rate": 3e-3, "threads": 1}
    assert daemon.train(SEEING[name] | network | settings).evaluation.return_mean > 9


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "settings", [*JOBS.values(), {"algo": "ppo", "target_kl": 1e-5}], ids=[*JOBS, "ppo-stopped"]
)
def test_actors_do_not_change_the_policy(daemon, settings):
    settings = settings | {"env": "Pendulum-v1", "n_envs": 3, "n_steps": 40, "steps": 600, "threads": 2}
    alone, spread = (daemon.train(settings | {"actors": actors, "eval_episodes": 0}) for actors in (1, 3))
    assert policy_bytes(alone) == policy_bytes(spread)
    assert alone.updates == spread.updates and 5 <= alone.updates < 100  # PPO's would be 100 without the stop
