"""SAC's relatives through the daemon: each learns, repeats bit for bit, and refuses what it cannot do."""

import pytest
from daemon_process import policy_bytes, refusal

SMALL = {"env": "Pendulum-v1", "net_arch": [32, 32], "batch_size": 64, "learning_rate": 2e-3, "threads": 1}
FREQUENT = {"gradient_steps": 3, "policy_delay": 3, "learning_starts": 500}
JOBS = {
    "tqc": SMALL | {"algo": "tqc", "n_quantiles": 10, "top_quantiles_to_drop_per_net": 1},
    "crossq": SMALL | {"algo": "crossq", "renorm_warmup_steps": 2000},
    "redq": SMALL | FREQUENT | {"algo": "redq", "n_critics": 5},
    "droq": SMALL | FREQUENT | {"algo": "sac", "preset": "droq"},
}


# Random play scores about -1,200, and the best about -145.
@pytest.mark.parametrize("name", JOBS)
def test_learns_pendulum(daemon, name):
    job = daemon.train(JOBS[name] | {"steps": 12_000, "eval_episodes": 100})
    assert job.evaluation.return_mean >= -300


@pytest.mark.sanitized
@pytest.mark.parametrize("name", JOBS)
def test_actors_do_not_change_the_policy(daemon, name):
    settings = JOBS[name] | {
        "steps": 200,
        "learning_starts": 100,
        "n_envs": 2,
        "threads": 2,
        "eval_episodes": 0,
    }
    alone, spread = (daemon.train(settings | {"actors": actors}) for actors in (1, 2))
    assert policy_bytes(alone) == policy_bytes(spread)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"algo": "redq", "n_critics": 2, "n_target_critics": 3},
            "n_target_critics (3) is more than n_critics (2)",
        ),
        (
            {"algo": "tqc", "n_quantiles": 2},
            "top_quantiles_to_drop_per_net (2) leaves none of n_quantiles (2)",
        ),
        ({"algo": "crossq", "batch_size": 1}, "batch_norm needs a batch_size above 1"),
        ({"algo": "crossq", "tau": 0.1}, "not of crossq"),
        ({"algo": "crossq", "batch_norm": False, "batch_norm_eps": 0.1}, "batch_norm_eps has no effect"),
        ({"algo": "sac", "net_arch": [], "dropout_rate": 0.1}, "dropout_rate has no effect"),
        (
            {"algo": "sac", "ent_coef": 0.1, "ent_coef_learning_rate": 0.1},
            "ent_coef_learning_rate has no effect",
        ),
    ],
)
def test_refusals(daemon, settings, message):
    assert message in refusal(daemon.submit, settings | {"env": "Pendulum-v1"})[1]
