"""DQN, DDPG and TD3 learn, through the daemon and its actors."""

import pytest
from client_process import job_flags
from daemon_process import policy_bytes, refusal, score

DQN = {"algo": "dqn", "learning_rate": 1e-3, "batch_size": 64, "target_update_interval": 250}
ACROBOT = DQN | {
    "env": "Acrobot-v1",
    "steps": 60_000,
    "train_freq": 2,
    "eval_every": 10_000,
    "eval_episodes": 20,
}
SMALL = {"net_arch": [32, 32], "batch_size": 64, "noise_type": "normal"}


@pytest.mark.parametrize(
    "variant", [{}, {"double_q": True, "dueling": True}], ids=["plain", "double-duelling"]
)
def test_dqn_learns_acrobot(daemon, variant):
    # A random policy, and one whose target never moves, stay near -500.
    assert daemon.train(ACROBOT | variant).best_evaluation.return_mean > -200


@pytest.mark.parametrize("algo", ["ddpg", "td3"])
def test_pendulum_is_learnt(daemon, algo):
    job = daemon.train({"algo": algo, "env": "Pendulum-v1", "preset": "small", "eval_episodes": 200})
    assert job.evaluation.return_mean > -220


def test_dqn_takes_choices_that_start_at_minus_one(daemon, probe_actor):
    # One action of three pays 1, for ten steps, and the env fails on any other value.
    settings = {"env": "ShiftedChoices", "steps": 20_000, "gamma": 0, "n_envs": 4, "train_freq": 1}
    job = daemon.train(DQN | settings | {"exploration_fraction": 0.5, "exploration_final_eps": 0.6})
    assert score(probe_actor, job, "policy") > 9
    assert job.recent_return == pytest.approx(10 * (0.4 + 0.6 / 3), abs=0.7)
    for point in daemon.metrics(job, "charts/epsilon"):
        assert point.value == pytest.approx(max(0.6, 1 - 0.4 * point.step / 10_000), abs=1e-4)


@pytest.mark.parametrize(("algo", "noise"), [("ddpg", "ornstein-uhlenbeck"), ("td3", "normal")])
def test_an_action_box_away_from_zero_is_learnt(daemon, algo, noise):
    # The env fails on an action outside its box, and the box's centre earns -6.75.
    settings = {"algo": algo, "env": "OffsetBox", "steps": 4000, "gamma": 0, "learning_starts": 1000}
    assert (
        daemon.train(SMALL | settings | {"noise_type": noise, "noise_std": 0.5}).evaluation.return_mean > -1
    )


@pytest.mark.parametrize("algo", ["ddpg", "td3"])
def test_an_unbounded_box_is_refused_until_it_is_given_bounds(daemon, algo):
    settings = SMALL | {"algo": algo, "env": "UnboundedBox", "steps": 200}
    code, message = refusal(daemon.submit, settings)
    assert code == "INVALID_ARGUMENT" and "dimension 1" in message and "action_bounds" in message
    daemon.train(settings | {"action_bounds": [-1, 1]})


@pytest.mark.parametrize(
    "settings",
    [
        DQN | {"env": "CartPole-v1", "exploration_fraction": 0.9, "dueling": True},
        SMALL | {"algo": "td3", "env": "OffsetBox", "noise_type": "ornstein-uhlenbeck"},
    ],
    ids=["dqn", "td3"],
)
def test_exploration_does_not_depend_on_the_actors(daemon, settings):
    settings = settings | {"n_envs": 3, "steps": 1500, "threads": 2}
    alone, spread = (daemon.train(settings | {"actors": actors}) for actors in (1, 3))
    assert policy_bytes(alone) == policy_bytes(spread)


def test_a_job_that_ends_before_learning_starts_says_so(daemon, client):
    settings = DQN | {"env": "CartPole-v1", "learning_starts": 500}
    idle, busy = (daemon.train(settings | {"steps": steps}) for steps in (500, 501))
    assert (idle.updates, busy.updates) == (0, 1)
    assert "makes no update" in daemon.log(idle) and "makes no update" not in daemon.log(busy)
    for steps, warned in ((500, True), (501, False)):
        for command in ("check", "train"):
            _, err = client.run(command, *job_flags(settings | {"steps": steps}))
            assert ("makes no update" in err) == warned
