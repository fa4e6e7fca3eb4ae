"""Python envs from the command line, in an interpreter that has no fastrl."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import fastrl
import numpy as np
import pytest
from client_process import job_flags
from daemon_process import DEADLINE_SECONDS, wait_until
from remote_actors import succeeded
from run_outcomes import curves, outcome

PPO = {"algo": "ppo", "n_envs": 4, "n_steps": 64, "n_epochs": 4, "learning_rate": 0.01, "net_arch": [16]}
PPO |= {"threads": 1, "actors": 1}
NOISY = PPO | {"env": "python:my_envs:Noisy", "steps": 2048, "gamma": 0}


@pytest.fixture(autouse=True)
def user(client):
    """Has a module of envs in the current folder, and others whose names are taken."""
    client.env = {name: value for name, value in client.env.items() if name != "PYTHONPATH"}
    client.env |= {"FASTRL_PYTHON": sys.executable, "OPENBLAS_NUM_THREADS": "1"}
    shutil.copy(Path(__file__).with_name("python_envs.py"), client.cwd / "my_envs.py")
    for name in ("random", "numpy", "ctypes", "fastrl"):
        (client.cwd / f"{name}.py").write_text("raise SystemExit('imported by mistake')")


@pytest.fixture
def start_actor(client, actors, bin_dir):
    def start(daemon, *flags):
        options = {"program": bin_dir / "fastrl-actor", "launcher": ("env", "-C", client.cwd)}
        return actors.start(
            daemon.address, "--env", NOISY["env"], *flags, **options, FASTRL_PYTHON=sys.executable
        )

    return start


def train(client, job, out="run", status=0):
    return client.json("train", *job_flags(job), "--out", out, status=status)


def last(folder, metric):
    return float([value for name, _, value in curves(folder) if name == metric][-1])


@pytest.fixture
def page(source_dir):
    return (source_dir / "docs/python-envs.md").read_text()


def run_command(client, page, number):
    command = shlex.split(page.split("```sh\n")[number].split("```")[0].replace("\\\n", " "))
    return client.json(*command[1:], "--set", "threads=1", "--set", "actors=1", "--out", "run")


def test_ppo_learns_taxi_as_the_docs_say(client, page):
    result = run_command(client, page, 1)
    # A delivery pays about 8, and an episode without one -200.
    assert result["eval_return_mean"] > -60 and last(client.cwd / "run", "charts/episodic_return") > -30


def test_the_docs_env_learns(client, page):
    (client.cwd / "corridor.py").write_text(page.split("```python\n")[1].split("```")[0])
    run_command(client, page, 2)
    assert last(client.cwd / "run", "eval/success_rate") == 1
    assert last(client.cwd / "run", "eval/info/distance") == 3.5


def test_a_lopsided_action_box_is_learnt(client):
    train(client, PPO | {"env": "python:my_envs:Bandit", "steps": 6144, "eval_episodes": 1})
    action = fastrl.load(client.cwd / "run").predict([1])
    assert (np.abs(action - [0.8, 250]) < [0.1, 40]).all(), action


def test_a_noisy_env_trains_alike_on_any_actors_and_is_scored(client, daemon, start_actor):
    result = train(client, NOISY)
    run = client.cwd / "run"
    assert (result["eval_return_mean"], last(run, "eval/success_rate"), last(run, "info/pid")) == (4, 1, 7)
    assert all(text in (run / "log").read_text() for text in ("made by print é", "made by write", "closing"))
    assert (client.cwd / "closed").exists() and not client.leftovers()
    policy = fastrl.load(run)
    assert [policy.predict({"side": side, "noise": [0.5, 0.5]}) for side in (-1, 0, 1)] == [-1, 0, 1]

    scored = subprocess.run(
        [client.program, "eval", "work/run", "--json"],
        cwd=client.cwd.parent,
        env=client.env,
        capture_output=True,
        timeout=DEADLINE_SECONDS,
    )
    assert (scored.returncode, json.loads(scored.stdout)["eval_return_mean"]) == (0, 4)
    assert b"made by print" in scored.stderr and b"made by write" in scored.stderr

    remote = NOISY | {"actors": 0, "remote_actors": 2}
    job = client.json("--connect", daemon.address, "submit", *job_flags(remote))["id"]
    actor = start_actor(daemon, "--job", job)
    succeeded(daemon, SimpleNamespace(id=job))
    assert actor.status() == 0
    client.run("--connect", daemon.address, "fetch", job, "--out", "remote")
    assert outcome(client.cwd / "remote")[0] == outcome(run)[0]


def test_a_job_resumes_with_new_episodes(client):
    job = NOISY | {"eval_episodes": 0}
    train(client, job | {"steps": 256})
    assert train(client, job | {"steps": 512})["steps"] == 512
    assert "resumed from the checkpoint" in (client.cwd / "run/log").read_text()


def test_a_remote_actor_gets_out_of_a_stuck_env(client, daemon, start_actor):
    def submit(**settings):
        job = NOISY | {"actors": 0, "steps": 256} | settings
        return SimpleNamespace(id=client.json("--connect", daemon.address, "submit", *job_flags(job))["id"])

    actor = start_actor(daemon)
    stuck = submit(env_kwargs={"fault": "hang", "at": 3})
    wait_until((client.cwd / "hanging").exists)
    daemon.call("Cancel", id=stuck.id)
    succeeded(daemon, submit())
    assert "an env is stuck; starting afresh" in actor.said() and actor.stop() == 0


@pytest.fixture
def cartpole_policy(client):
    train(client, PPO | {"env": "CartPole-v1", "steps": 256, "eval_episodes": 0})
    return "run/policy.safetensors"


def test_ctrl_c_ends_an_evaluation_whose_env_hangs(client, cartpole_policy):
    (client.cwd / "stuck.py").write_text(
        "import gymnasium, my_envs\n"
        "def make():\n"
        "    env = gymnasium.make('CartPole-v1').unwrapped\n"
        "    env.step = lambda action: my_envs.Noisy.hang(None, None)\n"
        "    return env\n"
    )
    process = client.start(
        *("eval", cartpole_policy, "--env", "python:stuck:make"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((client.cwd / "hanging").exists)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=DEADLINE_SECONDS), process.returncode) == (("", ""), -signal.SIGINT)


def test_an_unfit_interpreter_is_bad_input(client, cartpole_policy):
    def script(name, text):
        (client.cwd / name).write_text(f"#!/bin/sh\n{text}\n")
        (client.cwd / name).chmod(0o755)
        return str(client.cwd / name)

    pretend = "import sys, runpy; sys.version_info, sys.version = (3, 8), '3.8.1 x'; sys.argv.pop(0); "
    pretend += "runpy.run_path(sys.argv[0], run_name='__main__')"
    for python, message in {
        "no-such-python": '"no-such-python"',
        script("old", f'exec {sys.executable} -c "{pretend}" "$@"'): "it is Python 3.8.1; name a Python 3.10",
        script("bare", f'exec {sys.executable} -S "$@"'): "has no numpy; run `",
    }.items():
        client.env["FASTRL_PYTHON"] = python
        assert message in client.refusal("check", "--algo", "ppo", "--env", "gym:Taxi-v3")
        assert message in client.refusal("eval", cartpole_policy, "--env", "gym:CartPole-v1")


def test_an_unknown_id_is_bad_input(client):
    assert "Did you mean: `Taxi`?" in client.refusal("train", "--algo", "ppo", "--env", "gym:Taxy-v3")
