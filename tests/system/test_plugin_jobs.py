"""Jobs whose env is the user's code: where it lies, who may run it, and what becomes of its crashes."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from client_process import job_flags
from daemon_process import SMALL_PPO, policy_bytes, refusal, wait_until
from remote_actors import succeeded
from safetensors.numpy import load_file

PROBE = "plugin:libprobe-plugin.so"
JOB = SMALL_PPO | {"env": PROBE, "steps": 256, "threads": 1}


@pytest.fixture
def library(build_dir):
    return build_dir / "tests/libprobe-plugin.so"


@pytest.fixture
def local(client, library):
    """A client whose folder has the plug-in."""
    shutil.copy(library, client.cwd)
    return client


@pytest.fixture
def tcp(start_daemon):
    return start_daemon(tcp="127.0.0.1:0")


def submit_over_tcp(client, daemon, job):
    return daemon.call("Get", id=client.text(*daemon.tcp_flags(), "submit", *job_flags(job)).strip())


def test_paths_start_at_the_job_file_and_leave_no_trace_in_the_policy(local, library):
    far = local.cwd.joinpath(*["a long name, with spaces " * 4 + "é"] * 4)
    far.mkdir(parents=True)
    shutil.copy(library, far)
    (far / "terrain").touch()
    (far / "job.yaml").write_text(json.dumps(JOB | {"working_dir": ".", "env_kwargs": {"needs": "terrain"}}))
    there = local.json("train", far / "job.yaml", "--out", "there")
    local.run("train", *job_flags(JOB), "--out", "here")

    recorded = yaml.safe_load((local.cwd / "there/job.yaml").read_text())
    assert (recorded["env"], recorded["working_dir"]) == (f"plugin:{far}/{library.name}", str(far))
    policies = {(local.cwd / run / "policy.safetensors").read_bytes() for run in ("here", "there")}
    assert len(policies) == 1
    assert "actor 0 printed: the probe is opening" in local.text("logs", "there")
    assert local.json("eval", "there")["eval_return_mean"] == there["eval_return_mean"]


def test_a_lone_policy_runs_no_code(local):
    trained = local.json("train", *job_flags(JOB), "--set", "env_kwargs.size=3", "--out", "run")
    shutil.copy(local.cwd / "run/policy.safetensors", local.cwd)
    assert "name it with --env" in local.refusal("eval", "policy.safetensors")  # and the probe said nothing
    local.run("eval", "policy.safetensors", "--env", PROBE, status=2)
    for words in (["policy.safetensors", "--env-kwargs", "{size: 3}"], ["run/best.safetensors"]):
        assert local.json("eval", *words, "--env", PROBE)["eval_return_mean"] == trained["eval_return_mean"]

    policy = (local.cwd / "policy.safetensors").read_bytes()
    for name in ("python:evil:make", "gym:evil:Env-v0"):
        forged = policy.replace(PROBE.encode(), name.ljust(len(PROBE), "x").encode())
        (local.cwd / "run/forged.safetensors").write_bytes(forged)
        assert "name it with --env" in local.refusal("eval", "run/forged.safetensors")


def test_a_run_that_cannot_save_its_envs_goes_on_with_new_streams(local):
    words = ["train", *job_flags(JOB | {"save_dataset": True}), "--out", "run"]
    local.run(*words)
    (local.cwd / "elsewhere").mkdir()
    assert "env_kwargs is {} there" in local.refusal(*words, "--set", "env_kwargs.size=2")
    assert local.json(*words, "--set", "working_dir=elsewhere", "--set", "steps=512")["steps"] == 512

    log = local.text("logs", "run")
    assert "inner state could not be restored" in log and "an actor is missing" not in log
    observations = load_file(local.cwd / "run/dataset.safetensors")["observations"]
    assert len({row.tobytes() for row in observations}) == len(observations) >= 512


@pytest.mark.sanitized
def test_a_crash_is_a_lost_actor(daemon, library):
    job = JOB | {"env": f"plugin:{library}"}
    failed, kind = daemon.fail(job | {"env_kwargs": {"fault": "killed in step"}})
    assert (kind, failed.actor_restarts) == ("UNAVAILABLE", 3)
    assert "killed by signal 9" in failed.last_restart_cause and "3 restarts" in failed.error.message
    code, message = refusal(daemon.submit, job | {"env_kwargs": {"fault": "killed in open"}})
    assert code == "ABORTED" and "killed by signal 9" in message and message.endswith("the probe is opening")
    daemon.train(job)


def test_a_long_error_reaches_a_stock_client(daemon, library):
    job = JOB | {"env": f"plugin:{library}", "env_kwargs": {"needs": "é" * 1900 + "!"}}
    message = refusal(daemon.submit, job)[1]
    assert "there is no é" in message and "é...é" in message and "\ufffd" not in message


@pytest.mark.sanitized
def test_a_job_over_tcp_runs_only_in_actors_that_name_its_code(tcp, client, actors, library):
    job = JOB | {"n_envs": 2, "env_kwargs": {"size": 3}}
    reference = tcp.train(job | {"env": f"plugin:{library}"})
    waiting = submit_over_tcp(client, tcp, job | {"env": f"plugin:{library}"})
    wait_until(lambda: f"--env {PROBE}" in tcp.get(waiting).note)

    connect = tcp.tcp_flags("actor")[1:]
    bystander = actors.start(*connect).wait_for("connected")
    unnamed = actors.start(*connect, "--job", waiting.id)
    assert unnamed.status() == 2 and "only code that its own command line names" in unnamed.said()
    named = [*connect, "--job", waiting.id, "--env", f"plugin:{shutil.copy(library, client.cwd)}"]
    pinned = actors.start(*named, "--env-kwargs", "{size: 4}")
    assert pinned.status() == 2 and 'env_kwargs are {"size":3}' in pinned.said()
    assert tcp.state(tcp.call("Pause", id=waiting.id)) == "PAUSED"
    tcp.call("Resume", id=waiting.id)
    assert not tcp.children()

    assert actors.start(*named).status() == 0
    assert policy_bytes(succeeded(tcp, waiting)) == policy_bytes(reference)
    assert "the probe is opening" not in tcp.log(waiting) + bystander.said() + pinned.said()


def test_what_would_run_code_is_refused_over_tcp(api, tcp, client):
    def submit(job):
        request = api.jobs.SubmitRequest(job_yaml=json.dumps(JOB | {"env": "gym:CartPole-v1"} | job))
        with tcp.tcp_channel() as channel:
            token = [("authorization", f"Bearer {tcp.token()}")]
            return api.jobs_grpc.JobsStub(channel).Submit(request, metadata=token)

    for name, value in {"python": "sh", "python_path": ["/"], "working_dir": "/", "actors": 1}.items():
        assert f"leave out `{name}`" in refusal(submit, {name: value})[1]
    assert "opens no path" in refusal(submit, {"env": "/walk.yaml"})[1]
    job = submit({})
    assert "actors: 0" in (Path(job.run_dir) / "job.yaml").read_text()
    assert tcp.state(tcp.call("Cancel", id=job.id)) == "CANCELLED"
    checked = client.json(*tcp.tcp_flags(), "check", *job_flags(JOB))
    assert checked["spaces"] is None and "over TCP" in checked["unchecked"]


def test_the_first_actor_brings_the_checks_that_submit_could_not_make(start_daemon, client, actors, library):
    daemon = start_daemon()
    source = daemon.train(JOB | {"env": f"plugin:{library}", "save_dataset": True})
    remote = {"env": "plugin:/not/here/libprobe-plugin.so", "actors": 0}
    sac = {"algo": "sac", "steps": 120, "batch_size": 8, "net_arch": [8], "dataset": source.run_dir}
    cases = [
        (sac, ""),
        (JOB | {"init_from": source.run_dir}, ""),
        ({"algo": "dqn"}, "continuous"),
        (sac | {"env_kwargs": {"size": 3}}, "dataset"),
        (JOB | {"init_from": source.run_dir, "env_kwargs": {"size": 3}}, "init_from"),
        (JOB | {"env_kwargs": {"needs": "nothing"}}, "there is no nothing"),
    ]
    ids = [client.text("--connect", daemon.address, "submit", *job_flags(job | remote)) for job, _ in cases]
    daemon.stop()

    daemon = start_daemon()
    actors.start(daemon.address, "--env", f"plugin:{library}")
    for job_id, (_, fault) in zip(ids, cases, strict=True):
        job = daemon.wait(daemon.call("Get", id=job_id.strip()))
        assert daemon.state(job) == ("FAILED" if fault else "SUCCEEDED") and fault in job.error.message
        assert "does not load on the daemon's machine" in daemon.log(job)


def test_a_sweep_varies_env_kwargs(local):
    (local.cwd / "grid.yaml").write_text(json.dumps(JOB | {"seeds": 2, "grid": {"env_kwargs.size": [1, 3]}}))
    for _ in range(2):
        jobs = local.json("sweep", "grid.yaml", "--out", "runs")["jobs"]
        assert [job["state"] for job in jobs] == ["succeeded"] * 4
    groups = local.json("compare", "runs")["tasks"][0]["groups"]
    assert sorted(group["label"] for group in groups) == ["env_kwargs.size=1", "env_kwargs.size=3"]
