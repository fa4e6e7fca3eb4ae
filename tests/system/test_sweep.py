"""`fastrl-client sweep`, on a daemon and into a folder, and `compare` on what it leaves."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from client_process import job_flags
from daemon_process import DEADLINE_SECONDS, ENDLESS, IDLE, SMALL_PPO, SMALL_SAC, wait_until


@pytest.fixture
def sweep(client):
    """Writes s.yaml, and gives the JSON of its jobs by name, without the sweep's."""

    def run(content, *words, status=0):
        write(client, content)
        jobs = client.json("sweep", "s.yaml", *words, status=status)["jobs"]
        return {job["name"].removeprefix("s,"): job for job in jobs}

    return run


def write(client, content, name="s.yaml"):
    (client.cwd / name).write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in content.items()))


def column(jobs, field):
    return [job[field] for job in jobs.values()]


def policy(folder):
    return (Path(folder) / "policy.safetensors").read_bytes()


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.sanitized
def test_a_sweep_on_a_daemon_grows_and_is_compared(client, daemon, sweep):
    client.env["FASTRL_ADDRESS"] = daemon.address
    plan = SMALL_PPO | {"seeds": 2, "grid": {"gamma": [0.5]}}
    first = sweep(plan, "--watch")
    assert list(first) == ["gamma=0.5,seed=1", "gamma=0.5,seed=2"]
    assert column(first, "state") == ["succeeded"] * 2

    plan["grid"] = {"gamma": [0.9, 0.5]}
    assert column(sweep(plan, "--dry-run"), "state") == ["missing", "succeeded"] * 2
    grown = sweep(plan, "--watch")
    assert column(grown, "action") == ["start", "keep"] * 2
    assert column(grown, "id") == ["3", "1", "4", "2"]
    alone = daemon.train(SMALL_PPO | {"gamma": 0.9, "seed": 2})
    assert policy(grown["gamma=0.9,seed=2"]["run_dir"]) == policy(alone.run_dir)

    write(client, plan | {"seeds": 3, "n_epochs": 1})
    assert "s,gamma=0.9,seed=1 exists with other settings: n_epochs is 2 there and 1 here" in client.refusal(
        "sweep", "s.yaml"
    )
    write(client, plan | {"steps": 2048})
    assert "steps is 1024 there" in client.refusal("sweep", "s.yaml")
    assert len(daemon.call("List").jobs) == 5

    sweep(SMALL_PPO | {"name": "s2"}, "--watch")  # whose name only starts alike
    (task,) = client.json("compare", "s", "1", "s,gamma=0.9")["tasks"]
    found = {run["name"]: run["value"] for group in task["groups"] for run in group["runs"]}
    assert found == {job["name"]: job["eval_return_mean"] for job in grown.values()}
    assert {group["label"]: group["seeds"] for group in task["groups"]} == {"gamma=0.5": 2, "gamma=0.9": 2}
    assert "neither a directory nor" in client.refusal("compare", "s,gamma=0")


def test_only_what_failed_or_was_stopped_runs_again(client, daemon, sweep):
    client.env["FASTRL_ADDRESS"] = daemon.address
    plan = SMALL_SAC | {"grid": {"learning_rate": [0.001, 1e30]}}
    first = sweep(plan, "--watch", status=1)
    assert column(first, "state") == ["succeeded", "failed"]
    assert first["learning_rate=1e30,seed=0"]["error"]["kind"] == "diverged"
    kept = snapshot(Path(first["learning_rate=0.001,seed=0"]["run_dir"]))
    again = sweep(plan, "--watch", status=1)
    assert (column(again, "action"), column(again, "id")) == (["keep", "resume"], ["1", "2"])
    assert (Path(column(again, "run_dir")[1]) / "log").read_text().count("failed after") == 2
    assert snapshot(Path(column(again, "run_dir")[0])) == kept
    text = client.text("compare", "s")
    assert "0 of 1" in text and "job 2: failed" in text and "diverged" in text

    endless = ENDLESS | {"name": "long", "seeds": 4, "threads": 1}
    ids = column(sweep(endless), "id")
    for command, id in zip(["cancel", "pause", "cancel"], ids, strict=False):
        client.text(command, id)
    client.text("delete", ids[2])
    rerun = sweep(endless)
    assert column(rerun, "action") == ["resume", "resume", "start", "keep"]
    assert set(column(rerun, "state")) <= {"queued", "running"}
    assert [a == b for a, b in zip(ids, column(rerun, "id"), strict=True)] == [True, True, False, True]


def test_every_point_is_checked_before_any_starts(client, daemon):
    def refusal(text, *words):
        (client.cwd / "s.yaml").write_text(text)
        return client.refusal("sweep", "s.yaml", *words)

    dqn = "algo: dqn\ngrid:\n  env:\n  - CartPole-v1\n"
    for where in (["--connect", daemon.address], ["--out", "o"], ["--dry-run"]):
        assert refusal(dqn + "  - Pendulum-v1\n", *where).startswith("s.yaml:5: s,env=Pendulum-v1: ")
    assert refusal(dqn + "  dataset: [null,\n ./none]\n", "--out", "o").startswith("s.yaml:6: dataset ")
    assert refusal(dqn + "init_from: none\n", "--out", "o").startswith("s.yaml:5: init_from")
    (client.cwd / "link").symlink_to("nowhere/at/all")
    assert refusal(dqn, "--out", "link/o").startswith("--out: ")
    assert "from 1 to 1" in refusal(dqn, "--out", "o", "--only", "2")
    assert "without --out DIR, a sweep needs a daemon" in refusal(dqn)
    assert "leave out --connect" in refusal(dqn, "--out", "o", "--connect", daemon.address)
    assert not daemon.call("List").jobs and not (client.cwd / "o").exists() and client.leftovers() == []


def test_the_example_lists_one_line_for_each_job(client, source_dir):
    lines = client.text("sweep", source_dir / "examples" / "sweep.yaml", "--dry-run").splitlines()
    assert len(lines) == 20
    assert lines[7].split() == ["8", "cartpole,learning_rate=0.003,net_arch=64x64,seed=2", "missing", "start"]


def test_array_tasks_fill_one_folder(client, sweep):
    plan = SMALL_PPO | {"seeds": 3}
    write(client, plan)
    tasks = [client.start("sweep", "s.yaml", "--out", "o", "--only", number) for number in "13"]
    assert [task.wait(DEADLINE_SECONDS) for task in tasks] == [0, 0]
    assert sorted(path.name for path in (client.cwd / "o").iterdir()) == ["s,seed=1", "s,seed=3"]
    jobs = sweep(plan, "--out", "o")
    assert column(jobs, "action") == ["keep", "start", "keep"]

    before = snapshot(client.cwd / "o")
    assert column(sweep(plan, "--out", "o"), "eval_return_mean") == column(jobs, "eval_return_mean")
    write(client, plan | {"gamma": 0.5, "seeds": [4, 1]})
    assert "gamma is 0.99 there and 0.5 here" in client.refusal("sweep", "s.yaml", "--out", "o")
    assert snapshot(client.cwd / "o") == before
    (group,) = client.json("compare", "o")["tasks"][0]["groups"]
    assert [run["value"] for run in group["runs"]] == column(jobs, "eval_return_mean")
    assert client.leftovers() == []


def test_signals_pause_and_a_rerun_resumes(client, sweep):
    def as_slurm_does(_):
        for pid, command in client.processes().items():
            if "fastrl-actor" not in command:
                os.kill(pid, signal.SIGTERM)

    def interrupt(ready, stop=lambda process: process.send_signal(signal.SIGINT)):
        process = client.start("sweep", "s.yaml", "--out", "o", "--json")
        wait_until(ready)
        stop(process)
        out, err = process.communicate(timeout=DEADLINE_SECONDS)
        assert process.returncode == 1, err
        return json.loads(out)["jobs"]

    def is_running():
        return column(sweep(plan, "--out", "o", "--dry-run", "--only", "1"), "state") == ["running"]

    def last_step():
        return int("".join(metrics.read_text().splitlines()[-2:-1]).split(",")[0].replace("step", "") or 0)

    plan = ENDLESS | {"threads": 1, "log_every": 64}
    write(client, plan)
    metrics = client.cwd / "o" / "s,seed=0" / "metrics.csv"
    (first,) = interrupt(lambda: metrics.exists() and last_step() > 0 and is_running())
    assert (first["state"], first["action"]) == ("paused", "start") and first["steps"] > 0
    assert "paused at step" in client.text("compare", "o", status=1)
    (second,) = interrupt(lambda: last_step() > first["steps"], as_slurm_does)
    assert (second["state"], second["action"]) == ("paused", "resume") and second["steps"] > first["steps"]
    assert client.leftovers() == []


def test_a_file_is_sent_once_for_all_its_jobs_also_over_tcp(client, start_daemon):
    daemon = start_daemon(tcp="127.0.0.1:0", tls=True)
    connect = daemon.tcp_flags("client")
    client.text("train", *job_flags(SMALL_SAC | {"save_dataset": True}), "--out", "plans/first")
    files = {"dataset": "first", "seeds": 2, "grid": {"init_from": [None, "first"]}}
    write(client, SMALL_SAC | files, "plans/s.yaml")
    jobs = client.json("sweep", "plans/s.yaml", *connect, "--watch")["jobs"]
    assert len({policy(job["run_dir"]) for job in jobs}) == 4
    copies = [path.stat().st_ino for path in daemon.data_dir.glob("runs/*/inputs/*")]
    assert (len(copies), len(set(copies))) == (6, 2)
    assert list((daemon.data_dir / "uploads").iterdir()) == []

    assert [group["seeds"] for group in client.json("compare", "s", *connect)["tasks"][0]["groups"]] == [2, 2]

    shutil.copy(client.cwd / "plans" / "s.yaml", client.cwd)
    assert "s.yaml:6: dataset first" in client.refusal("sweep", "s.yaml", "--dry-run")


def test_two_sweeps_in_one_folder_share_its_jobs(client, probe_actor):
    client.env["FASTRL_ACTOR"] = str(probe_actor)
    write(
        client, IDLE | {"threads": len(os.sched_getaffinity(0)), "seeds": 5}
    )  # four run, and the fifth waits

    def logs(*seeds):
        return [client.cwd / f"o/s,seed={seed}/log" for seed in seeds]

    def started(*seeds):
        return all(log.exists() and "is process" in log.read_text() for log in logs(*seeds))

    def states(process):
        process.send_signal(signal.SIGINT)
        jobs = json.loads(process.communicate(timeout=DEADLINE_SECONDS)[0])["jobs"]
        return [(job["state"], job["action"]) for job in jobs]

    first = client.start("sweep", "s.yaml", "--out", "o", "--json")
    wait_until(lambda: started(1, 2, 3, 4))
    (socket,) = client.temporary.glob("*/fastrld.sock")
    wait_until(lambda: len(client.json("list", "--connect", f"unix:{socket}")["jobs"]) == 5)
    second = client.start("sweep", "s.yaml", "--out", "o", "--json")
    wait_until(lambda: started(5))
    client.run("cancel", "1", "--connect", f"unix:{socket}")  # which gives the fifth its turn
    assert any("seed=5" in line for line in first.stderr)
    assert states(first)[4] == ("running", "keep")
    assert states(second) == [("running", "keep")] * 4 + [("paused", "resume")]


@pytest.mark.parametrize("remote", [{"actors": 0}, {"actors": 1, "remote_actors": 1}])
def test_a_private_daemon_takes_no_job_that_waits_for_remote_actors(client, remote):
    write(client, SMALL_PPO | {"n_envs": 2} | remote)
    assert "remote actors" in client.refusal("train", "s.yaml")
    assert "remote actors" in client.refusal("sweep", "s.yaml", "--out", "o")
    assert [path.name for path in client.cwd.iterdir()] == ["s.yaml"]
    client.run("check", "s.yaml")
    client.run("sweep", "s.yaml", "--dry-run")
