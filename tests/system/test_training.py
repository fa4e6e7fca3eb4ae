"""Whole jobs through the daemon: they learn, repeat bit for bit, and cope with awkward envs."""

import math
import os
import re

import pytest
from daemon_process import ENDLESS, SMALL_PPO, SMALL_SAC, policy_bytes, refusal, score
from safetensors.numpy import load

PPO = {"algo": "ppo", "n_envs": 4, "n_steps": 128, "batch_size": 128, "n_epochs": 4, "learning_rate": 1e-3}
SAC = {"algo": "sac", "net_arch": [64, 64], "batch_size": 100, "learning_rate": 1e-3}

REPEATED = {
    "ppo": SMALL_PPO | {"n_envs": 5, "steps": 3200, "learning_rate": "lin_1e-3"},
    "ppo-lagged": SMALL_PPO
    | {
        "env": "Pendulum-v1",
        "n_envs": 3,
        "steps": 1920,
        "normalize": True,
        "chunk_steps": 16,
        "policy_lag": 2,
    },
    "ppo-mujoco": SMALL_PPO | {"env": "HalfCheetah-v5", "n_envs": 3, "steps": 768, "eval_max_steps": 20},
    "ppo-megabyte-chunks": SMALL_PPO
    | {"env": "Wide", "n_envs": 3, "steps": 288, "n_steps": 32, "policy_lag": 1},
    "sac": SMALL_SAC | {"n_envs": 3, "steps": 1500, "normalize": True},
}


def test_ppo_learns_cartpole(daemon):
    job = daemon.train({"algo": "ppo", "env": "CartPole-v1", "steps": 100_000})
    assert job.evaluation.return_mean >= 475


def test_sac_learns_pendulum(daemon):
    job = daemon.train(SAC | {"env": "Pendulum-v1", "steps": 20_000, "eval_episodes": 200})
    assert job.evaluation.return_mean >= -180


@pytest.mark.parametrize(
    "name",
    [
        "ppo",
        pytest.param("ppo-lagged", marks=pytest.mark.sanitized),
        "ppo-mujoco",
        "ppo-megabyte-chunks",
        "sac",
    ],
)
def test_load_actors_and_evaluation_do_not_change_the_policy(daemon, name):
    settings = REPEATED[name] | {"threads": 2}
    unevaluated = {key: value for key, value in settings.items() if key != "eval_max_steps"}
    alone = daemon.train(unevaluated | {"actors": 1, "eval_episodes": 0})
    assert not alone.HasField("evaluation")

    for _ in range(2):
        daemon.wait_for_steps(daemon.submit(ENDLESS))
    loaded = daemon.train(settings | {"actors": 3, "eval_episodes": 2, "eval_every": 90})
    assert loaded.actors == 3 and len(daemon.metrics(loaded, "eval/episodic_return")) > 2
    assert policy_bytes(loaded) == policy_bytes(alone)
    assert policy_bytes(daemon.train(settings | {"seed": 2})) != policy_bytes(alone)


@pytest.mark.parametrize("cores", [1, 2])
def test_four_jobs_share_the_cores_that_taskset_leaves(start_daemon, cores):
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    daemon = start_daemon(launcher=["taskset", "-c", ",".join(map(str, allowed))])
    assert daemon.call("Check", job_yaml="{algo: sac, env: HalfCheetah-v5}").needs.threads <= len(allowed)

    settings = SAC | {"env": "Pendulum-v1", "steps": 1000, "threads": 2}
    together = [daemon.submit(settings) for _ in range(4)]
    assert [daemon.state(job) for job in together] == ["RUNNING"] * 4
    policies = {policy_bytes(daemon.wait(job)) for job in together}
    assert policies == {policy_bytes(daemon.train(settings))}


@pytest.mark.parametrize("settings", [SAC | {"steps": 2500}, PPO | {"steps": 150_000}], ids=["sac", "ppo"])
def test_an_action_box_away_from_zero_is_learnt(daemon, settings):
    # The env fails on an action outside its box, and the box's centre earns -6.75.
    job = daemon.train(settings | {"env": "OffsetBox", "gamma": 0})
    assert job.evaluation.return_mean > -1


def test_an_unbounded_box_is_refused_for_sac_until_it_is_given_bounds(daemon):
    code, message = refusal(daemon.submit, SMALL_SAC | {"env": "UnboundedBox"})
    assert code == "INVALID_ARGUMENT" and "dimension 1" in message and "action_bounds" in message
    daemon.train(SMALL_SAC | {"env": "UnboundedBox", "action_bounds": [-1, 1]})
    daemon.train(SMALL_PPO | {"env": "UnboundedBox"})


def test_discrete_actions_that_start_at_minus_one(daemon, probe_actor):
    # Each action is the best one for a third of the observations, and the env fails on any other value.
    job = daemon.train(PPO | {"env": "ShiftedChoices", "steps": 30_000, "gamma": 0})
    assert score(probe_actor, job, "policy") > 9


def test_best_safetensors_acts_in_a_new_process_as_it_did_when_evaluated(daemon, probe_actor):
    settings = {"env": "Near1000", "normalize": True, "steps": 30_000, "eval_every": 1000, "gamma": 0}
    job = daemon.train(PPO | settings | {"policy_lag": 1, "chunk_steps": 32})
    returns = [point.value for point in daemon.metrics(job, "eval/episodic_return")]
    assert score(probe_actor, job, "best") == job.best_evaluation.return_mean == max(returns) > -1
    assert score(probe_actor, job, "policy") == job.evaluation.return_mean == returns[-1]


def test_best_safetensors_holds_the_evaluated_weights_though_the_learner_ran_ahead(daemon):
    # Every evaluation of this env ties, so the first stays the best.
    settings = SMALL_SAC | {"env": "Endless", "eval_max_steps": 5, "policy_lag": 3}
    job = daemon.train(settings | {"steps": 800, "eval_every": 160})
    assert job.best_evaluation.step == 160
    assert (
        policy_bytes(job, "best")
        == policy_bytes(daemon.train(settings | {"steps": 160}))
        != policy_bytes(job)
    )


def test_evaluation_of_an_endless_env_is_capped_and_says_so(daemon):
    job = daemon.train(SMALL_PPO | {"env": "Endless", "eval_episodes": 3, "eval_max_steps": 77})
    assert (job.evaluation.capped_episodes, job.evaluation.return_mean) == (3, 77)
    assert "capped at 77 steps" in daemon.log(job)
    assert math.isnan(job.recent_return)


def assert_finite_policy(job):
    assert all(math.isfinite(abs(tensor).max()) for tensor in load(policy_bytes(job)).values())


@pytest.mark.sanitized
@pytest.mark.parametrize("settings", [SMALL_PPO, SMALL_SAC], ids=["ppo", "sac"])
def test_nan_from_an_env_is_named_and_reaches_nothing(daemon, settings):
    job, kind = daemon.fail(settings | {"env": "GivesNan", "steps": 5000})
    assert kind == "ENV_FAILED"
    for part in ("slot 0", "step 1000", r"observation\D+3"):
        assert re.search(part, job.error.message)
    assert 0 < job.steps < 1000
    assert_finite_policy(job)


@pytest.mark.parametrize("settings", [SMALL_PPO, SMALL_SAC], ids=["ppo", "sac"])
def test_a_diverged_learner_is_told_from_a_bad_env(daemon, settings):
    job, kind = daemon.fail(settings | {"env": "Pendulum-v1", "steps": 20_000, "learning_rate": 1e3})
    assert kind == "DIVERGED" and "learning_rate" in job.error.message
    assert_finite_policy(job)
