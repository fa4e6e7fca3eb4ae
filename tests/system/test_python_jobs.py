"""Jobs with a Python env: its interpreter, its prints, its exceptions and the processes that it starts."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
import yaml
from client_process import job_flags
from daemon_process import SMALL_PPO, wait_until

SOURCE = Path(__file__).with_name("faulty_env.py")
ENV = "python:faulty_env:Faulty"
JOB = SMALL_PPO | {"env": ENV, "steps": 128}


@pytest.fixture
def local(client):
    """A client whose folder has the env."""
    shutil.copy(SOURCE, client.cwd)
    client.env["FASTRL_PYTHON"] = sys.executable
    return client


def assert_traceback(text, place):
    lines = [line.strip() for line in text.splitlines()]
    start = lines.index("Traceback (most recent call last):")
    assert any(line.startswith('File "') and "faulty_env.py" in line for line in lines[start:])
    assert f"ValueError: no luck in {place}" in lines[start:]


def test_a_job_records_where_it_ran_and_its_prints_do_no_harm(client):
    (client.cwd / "lib").mkdir()
    shutil.copy(SOURCE, client.cwd / "lib")
    (client.cwd / "lib/sitecustomize.py").write_text("print('from the interpreter', flush=True)")
    client.env.pop("FASTRL_PYTHON", None)
    client.env |= {"PYTHONPATH": "lib", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    kwargs = [
        "--set",
        "env_kwargs={rate: 1e-3, deep: {'on': [yes, '1', ~]}}",
        "--set",
        "env_kwargs.flood=2000000",
    ]
    trained = client.json("train", *job_flags(JOB), *kwargs, "--out", "run")

    recorded = yaml.safe_load((client.cwd / "run/job.yaml").read_text())
    assert recorded["python"] == str(Path(sys.executable).with_name("python3"))
    assert (recorded["python_path"], recorded["working_dir"]) == ([f"{client.cwd}/lib"], str(client.cwd))
    log = client.text("logs", "run")
    assert "got {'rate': 0.001, 'deep': {'on': [True, '1', None]}}" in log
    assert "further output is left out" in log and len(log) < 2_000_000

    del client.env["PYTHONPATH"]
    client.cwd /= "run"
    scored = client.json("eval", ".", "--env-kwargs", "{}")
    assert scored["eval_return_mean"] == trained["eval_return_mean"]
    client.env["FAULT"] = "step"
    assert_traceback(client.run("eval", ".", "--env-kwargs", "{}", status=1)[1], "step")


@pytest.mark.parametrize(
    ("command", "place"), [("check", "import"), ("train", "construction"), ("train", "reset")]
)
def test_an_exception_reaches_the_terminal(local, command, place):
    local.env["FAULT"] = place
    process = local.start(command, *job_flags(JOB))
    assert_traceback(process.communicate()[1], place)
    assert process.returncode in (1, 2) and not local.leftovers()


@pytest.mark.parametrize("place", ["import", "step"])
def test_a_remote_exception_reaches_the_terminal(start_daemon, client, actors, bin_dir, place):
    daemon = start_daemon(tcp="127.0.0.1:0")
    variables = {"FAULT": place, "FASTRL_PYTHON": sys.executable, "PYTHONPATH": str(SOURCE.parent)}
    connect = daemon.tcp_flags("actor")[1:]
    actor = actors.start(*connect, "--env", ENV, program=bin_dir / "fastrl-actor", **variables)
    process = client.start(*daemon.tcp_flags(), "submit", "--watch", *job_flags(JOB))
    assert_traceback(process.communicate()[1], place)
    assert process.returncode in (1, 2)
    assert_traceback(client.text(*daemon.tcp_flags(), "status", "1"), place)
    assert_traceback(actor.wait_for("\n    ValueError").said(), place)


def test_a_missing_interpreter_or_folder_is_named(local):
    assert "/no/python" in local.refusal("check", *job_flags(JOB | {"python": "/no/python"}))
    assert "working_dir /no/folder" in local.refusal("check", *job_flags(JOB | {"working_dir": "/no/folder"}))


def test_a_slow_import_is_borne_and_nothing_outlives_the_job(local):
    local.env["IMPORT_SECONDS"] = "5.5"
    job = JOB | {"actor_timeout": 5, "env_kwargs": {"spawn": True}, "eval_episodes": 1}
    assert local.json("train", *job_flags(job))["actor_restarts"] == 0
    wait_until(lambda: not local.processes())


def test_nothing_outlives_a_killed_daemon(local):
    local.start("train", *job_flags(JOB | {"env_kwargs": {"spawn": True, "hang": True}}))
    wait_until((local.cwd / "hanging").exists)
    processes = local.processes()
    assert any(words.startswith("sleep") for words in processes.values())
    for pid, words in processes.items():
        if "--ticket" in words and os.getpgid(pid) == pid:
            os.kill(pid, signal.SIGSTOP)
    os.kill(next(pid for pid, words in processes.items() if "--ephemeral" in words), signal.SIGKILL)
    wait_until(lambda: not local.processes())


def test_a_remote_actor_that_hangs_starts_afresh_inside_python(daemon, local, actors, bin_dir):
    job = daemon.submit(JOB | {"actors": 0, "actor_timeout": 1, "env_kwargs": {"hang": True}})
    launcher = ["env", "-C", local.cwd]
    flags = {"program": bin_dir / "fastrl-actor", "launcher": launcher, "FASTRL_PYTHON": sys.executable}
    actor = actors.start(daemon.address, "--env", ENV, **flags).wait_for("starting afresh")
    assert "finished no env step" in daemon.get(job).last_restart_cause
    daemon.call("Cancel", id=job.id)
    daemon.train(JOB | {"actors": 0})
    assert actor.stop() == 0
