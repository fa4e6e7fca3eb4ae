"""Learning from a dataset, through `fastrl-client train`: offline jobs, and online jobs that have one."""

import csv
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from client_process import job_flags
from daemon_process import DEADLINE_SECONDS, wait_until
from dataset_file import Episode, write_dataset

TINY = {"net_arch": [16], "batch_size": 32, "threads": 1}


def train(client, job):
    return client.json("train", *job_flags(job))


def dataset_return(result):
    log = Path(result["run_dir"], "log").read_text()
    return float(re.search(r"episodes, with a mean return of (\S+)", log)[1])


def curve(result, name):
    with Path(result["run_dir"], "metrics.csv").open() as file:
        return {int(row["step"]): float(row["value"]) for row in csv.DictReader(file) if row["name"] == name}


def policy(result, name="policy"):
    return Path(result["run_dir"], f"{name}.safetensors").read_bytes()


@pytest.fixture
def probe_dataset(client, probe_actor):
    """Writes 100 episodes of a probe env. `act` and `pay` take a row per step."""
    client.env["FASTRL_ACTOR"] = str(probe_actor)

    def write(act, pay=lambda actions: np.ones(len(actions)), mean=0):
        rng = np.random.default_rng(0)
        episodes = []
        for observations in rng.uniform(mean - 1, mean + 1, (100, 11, 4)):
            actions = act(observations[:-1])
            episodes.append(Episode(observations, actions, pay(actions)))
        return write_dataset(client.cwd / "probe.safetensors", episodes)

    return write


def test_iql_and_cql_improve_on_mixed_data_and_on_cloning(client):
    job = {"env": "Pendulum-v1", "preset": "small", "threads": 1, "eval_episodes": 100}
    source = train(client, job | {"algo": "sac", "steps": 6000, "save_dataset": True})
    job |= {"dataset": source["run_dir"]}
    cloned = train(client, job | {"algo": "bc"})
    bar = max(cloned["eval_return_mean"], dataset_return(cloned), -500)
    prioritised = {"replay_sampler": "prioritized", "n_steps": 2}
    for algo, replay in (("iql", {}), ("cql", {}), ("iql", prioritised), ("cql", prioritised)):
        assert train(client, job | {"algo": algo} | replay)["eval_return_mean"] > bar, (algo, replay)


@pytest.mark.parametrize(
    ("env", "expert", "settings", "least_return"),
    [
        ("OffsetBox", lambda obs: np.tile([0.8, 250], (len(obs), 1)), {}, -0.2),  # at random, -7
        ("ShiftedChoices", lambda obs: np.round(1.5 * obs[:, :1]), {}, 9.5),  # 3.3
        ("Dials", lambda obs: np.c_[np.round(1.5 * obs[:, 0]), 5 + (obs[:, 0] <= 0), [2] * 10], {}, 9),  # 0.4
        ("Near1000", lambda obs: obs[:, :1] - 1000, {"normalize": True}, -0.3),  # -6.7
    ],
    ids=["offset-box", "shifted-choices", "several-choices", "near-1000"],
)
def test_cloning_recovers_an_expert(client, probe_dataset, env, expert, settings, least_return):
    dataset = probe_dataset(expert, mean=1000 if env == "Near1000" else 0)
    job = {"algo": "bc", "env": env, "dataset": dataset, "steps": 3000, "learning_rate": "lin_1e-2"}
    assert train(client, TINY | job | settings | {"eval_episodes": 100})["eval_return_mean"] > least_return


def uniform_play(probe_dataset, low, high):
    """A job on the env that pays most at (0.8, 250), with a dataset of actions between these two."""
    rng = np.random.default_rng(1)
    dataset = probe_dataset(
        lambda obs: rng.uniform(low, high, (len(obs), 2)),
        lambda actions: -np.abs(actions[:, 0] - 0.8) - np.abs(actions[:, 1] - 250) / 400,
    )
    return TINY | {"env": "OffsetBox", "dataset": dataset}


@pytest.fixture
def random_play(probe_dataset):
    return uniform_play(probe_dataset, [0, -100], [1, 300])  # which returns -7.3


def test_the_penalty_keeps_cql_from_following_a_slope_out_of_the_data(client, probe_dataset):
    job = uniform_play(probe_dataset, [0.6, 170], [0.8, 250])  # returns -2, and the far corner -3.25
    job |= {
        "algo": "cql",
        "steps": 2000,
        "gamma": 0,
        "ent_coef": 0.001,
        "num_random": 2,
        "net_arch": [32, 32],
    }
    job |= {"learning_rate": "cos_3e-3", "qf_learning_rate": 3e-3}
    assert train(client, job | {"min_q_weight": 0.01})["eval_return_mean"] > -1
    assert train(client, job | {"min_q_weight": 1e-9})["eval_return_mean"] < -2


def test_an_online_job_learns_from_its_dataset(client, random_play):
    job = random_play | {
        "algo": "sac",
        "gamma": 0,
        "learning_rate": 3e-3,
        "ent_coef": 0.01,
        "net_arch": [32, 32],
    }
    job |= {"steps": 1, "learning_starts": 0, "gradient_steps": 3000, "batch_size": 64}
    result = train(client, job)
    assert result["eval_return_mean"] > -0.5 and result["episodes"] == 0  # one env step could not teach this

    message = client.refusal("train", *job_flags(job | {"buffer_size": 999}))
    assert "the dataset has 1000 steps, and buffer_size (999)" in message


@pytest.mark.parametrize("algo", ["bc", "iql", "cql"])
def test_a_seed_gives_the_same_policy_whatever_is_evaluated(client, random_play, algo):
    job = random_play | {"algo": algo, "steps": 450, "threads": 2, "normalize": True, "seed": 1}
    alone = train(client, job | {"eval_episodes": 0})
    assert (alone["steps"], alone["updates"], alone["actors"]) == (450, 450, 0)
    assert alone["eval_return_mean"] is None and not Path(alone["run_dir"], "best.safetensors").exists()

    evaluated = train(client, job | {"eval_every": 7})
    assert list(curve(evaluated, "eval/episodic_return")) == [*range(7, 450, 7), 450]
    assert policy(evaluated) == policy(alone) != policy(train(client, job | {"seed": 2}))


def test_the_best_policy_is_the_one_that_was_evaluated(client, random_play):
    job = random_play | {"algo": "bc", "learning_rate": 0.1}  # so large that the policy wanders
    result = train(client, job | {"steps": 200, "eval_every": 1})
    returns = curve(result, "eval/episodic_return")
    best_step = max(returns, key=returns.get)
    assert best_step < 200 and policy(result, "best") == policy(train(client, job | {"steps": best_step}))


@pytest.mark.sanitized
def test_the_report_speaks_of_updates_and_evaluations(client, random_play):
    job = random_play | {"algo": "iql", "steps": 1000, "eval_every": 250, "log_every": 100}
    out, err = client.run("train", *job_flags(job), "--out", "run")
    assert re.search(r"return -\d.* updates/s", err) and "eval/episodic_return by step" in out
    assert re.search(r"updates +1,000 of 1,000 in", out)
    assert client.json("plot", "run")["steps"] == [250, 500, 750, 1000]

    result = {"run_dir": client.cwd / "run"}
    assert "the dataset has 1000 steps in 100 episodes" in (client.cwd / "run" / "log").read_text()
    assert dataset_return(result) == pytest.approx(-7.3, abs=0.2)
    assert list(curve(result, "losses/value_loss")) == [1, *range(100, 1001, 100)]


@pytest.mark.sanitized
def test_an_interrupted_job_keeps_its_policy(client, random_play):
    job = random_play | {"algo": "iql", "steps": 10**11, "eval_every": 300}
    process = client.start("train", *job_flags(job), "--out", "run")
    wait_until((client.cwd / "run" / "best.safetensors").exists)
    process.send_signal(signal.SIGINT)
    assert "paused" in process.communicate(timeout=DEADLINE_SECONDS)[0]
    assert (client.cwd / "run" / "policy.safetensors").exists() and not client.leftovers()
