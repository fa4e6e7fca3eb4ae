"""Pausing, resuming and extending: with `train --out`, and on a daemon."""

import contextlib
import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from client_process import job_flags
from daemon_process import DEADLINE_SECONDS, ENDLESS, SMALL_PPO, SMALL_SAC, refusal, wait_until
from dataset_files import CLONING, make_episodes, own_arrays, write_own
from run_outcomes import checkpoints, outcome, snapshot

BRAKED = SMALL_PPO | {
    "env": "Braked",
    "steps": 4096,
    "n_steps": 16,
    "checkpoint_every": 64,
    "learning_rate": "lin_1e-3",
}


def train(client, job, out="run", status=0):
    return client.json("train", *job_flags(job), "--out", out, status=status)


def start_and_await_checkpoint(client, job):
    before = checkpoints(client.cwd / "run")
    process = client.start("train", *job_flags(job), "--out", "run", "--json")
    wait_until(lambda: checkpoints(client.cwd / "run") != before)
    return process


def signal_every_process(client, number):
    """As Slurm and systemd do."""
    for pid in client.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def test_the_same_command_goes_on_after_sigterm_and_sigkill(client, probe_actor):
    brake = client.cwd / "brake"
    client.env |= {"FASTRL_ACTOR": str(probe_actor), "PROBE_BRAKE": str(brake)}
    straight = train(client, BRAKED, "straight")

    brake.touch()
    process = start_and_await_checkpoint(client, BRAKED)
    signal_every_process(client, signal.SIGTERM)
    paused = json.loads(process.communicate(timeout=DEADLINE_SECONDS)[0])
    assert (process.returncode, paused["state"], paused["actor_restarts"]) == (1, "paused", 0)
    assert 0 < paused["checkpoint_steps"] == paused["steps"] < BRAKED["steps"]
    assert json.loads((client.cwd / "run/result.json").read_text())["state"] == "paused"

    start_and_await_checkpoint(client, BRAKED)
    signal_every_process(client, signal.SIGSTOP)  # so that none sees another die
    signal_every_process(client, signal.SIGKILL)
    wait_until(lambda: not client.processes())
    assert not (client.cwd / "run/result.json").exists()

    job_file = client.cwd / "run/job.yaml"
    recorded = job_file.read_text()
    job_file.write_text(recorded.replace("gamma: 0.99", "gamma: 0.5"))
    assert "gamma is 0.99 there and 0.5 here" in client.refusal("train", "run/job.yaml", "--out", "run")
    job_file.write_text(recorded)

    brake.unlink()
    result = train(client, BRAKED)
    assert outcome(client.cwd / "run") == outcome(client.cwd / "straight")
    assert all(result[key] == straight[key] for key in ("state", "updates", "episodes", "eval_return_mean"))


def test_checkpoints_are_discarded_only_once_the_result_is_written(client, probe_actor):
    brake, result = client.cwd / "brake", client.cwd / "run/result.json"
    client.env |= {"FASTRL_ACTOR": str(probe_actor), "PROBE_BRAKE": str(brake)}
    job = BRAKED | {"final_checkpoint": False}
    brake.touch()
    process = start_and_await_checkpoint(client, job)
    result.mkdir()  # which no file can replace
    brake.unlink()
    assert process.wait(DEADLINE_SECONDS) == 0

    result.rmdir()
    assert train(client, job)["checkpoint_steps"] == 0
    assert "resumed from the checkpoint" in client.text("logs", "run")
    assert not (client.cwd / "run/checkpoint").exists()


def test_a_finished_run_gives_its_result_again_and_is_not_touched(client):
    result = train(client, SMALL_PPO)
    before = snapshot(client.cwd / "run")
    assert train(client, SMALL_PPO) == result
    assert client.json("train", "run/job.yaml", "--out", "run") == result
    assert "succeeded" in client.text("train", *job_flags(SMALL_PPO), "--out", "run")
    assert snapshot(client.cwd / "run") == before


@pytest.mark.sanitized
def test_more_steps_extend_a_run_with_the_threads_that_it_had(client):
    job = SMALL_PPO | {"eval_episodes": 0, "log_every": 256}
    train(client, job | {"threads": 2})
    extended = client.json("train", *job_flags(job), "--set", "steps=2048", "--out", "run")
    assert (extended["state"], extended["steps"], extended["threads"]) == ("succeeded", 2048, 2)
    assert "\nsteps: 2048\n" in (client.cwd / "run/job.yaml").read_text()
    client.run("train", "run/job.yaml", "--out", "straight")
    assert outcome(client.cwd / "run") == outcome(client.cwd / "straight")


def test_other_changes_are_refused_by_name_and_change_nothing(client):
    train(client, SMALL_PPO | {"final_checkpoint": False})
    before = snapshot(client.cwd / "run")
    cases = [
        ({"steps": 512}, "steps is 1024 there and 512 here"),
        ({"gamma": 0.9, "seed": 4}, "seed is 0 there and 4 here, gamma is 0.99 there and 0.9 here"),
        ({"net_arch": [8]}, "net_arch.pi is [16] there and [8] here"),
        ({"normalize": True}, "normalize.norm_obs is false there and true here"),
        ({"threads": 2}, "threads is 1 there and 2 here"),
        ({"steps": 2048}, "no checkpoint to extend it from"),
    ]
    for change, text in cases:
        flags = job_flags(SMALL_PPO | {"final_checkpoint": False} | change)
        assert text in client.refusal("train", *flags, "--out", "run")
    assert "algo is ppo there and sac here; " in client.refusal(
        "check", *job_flags(SMALL_SAC), "--out", "run"
    )
    assert snapshot(client.cwd / "run") == before


def test_an_edited_job_file_may_change_only_the_steps(client):
    train(client, SMALL_PPO)
    file = client.cwd / "run/job.yaml"
    longer = file.read_text().replace("\nsteps: 1024", "\nsteps: 2048")
    file.write_text(longer.replace("gamma: 0.99", "gamma: 0.9"))
    assert "gamma is 0.99 there and 0.9 here" in client.refusal("train", file, "--out", "run")
    file.write_bytes(b"\xef\xbb\xbf" + longer.replace("\n", "\r\n").encode())
    assert client.json("train", file, "--out", "run")["steps"] == 2048

    (client.cwd / "run/result.json").write_text("")
    assert "result.json: it is damaged; remove it" in client.refusal("train", file, "--out", "run")


def test_a_job_file_of_the_users_own_is_no_run(client):
    (client.cwd / "job.yaml").write_text(json.dumps(SMALL_PPO))
    assert "a file that a run would replace" in client.refusal("train", "job.yaml", "--out", ".")
    assert list(client.cwd.iterdir()) == [client.cwd / "job.yaml"]


def test_a_second_training_in_one_folder_is_refused(client):
    job = ENDLESS | {"checkpoint_every": 1000}
    first = start_and_await_checkpoint(client, job)
    assert str(client.cwd / "run") in client.refusal("train", *job_flags(job), "--out", "run")
    first.send_signal(signal.SIGINT)
    assert json.loads(first.communicate(timeout=DEADLINE_SECONDS)[0])["state"] == "paused"


def test_a_job_is_not_deleted_from_under_a_training(client, daemon):
    job = daemon.train(SMALL_PPO)
    process = client.start("train", *job_flags(ENDLESS), "--out", job.run_dir, "--json")
    wait_until(lambda: daemon.log(job).count("started on") == 2)
    assert "another process is training" in refusal(daemon.call, "Delete", id=job.id)[1]
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=DEADLINE_SECONDS)[0])["state"] == "paused"
    assert daemon.call("Delete", id=job.id).run_dir_removed


def test_init_from_is_found_beside_the_job_file_and_needed_only_until_a_checkpoint(client):
    first = train(client, SMALL_PPO | {"steps": 8192}, "jobs/first")
    (client.cwd / "jobs/next.yaml").write_text(
        json.dumps(SMALL_PPO | {"init_from": "first", "learning_rate": 1e-12})
    )
    assert (
        client.json("train", "jobs/next.yaml", "--out", "run")["eval_return_mean"]
        == first["eval_return_mean"]
    )
    assert "init_from" in client.refusal("check", "jobs/next.yaml", "--set", "net_arch=[8]")
    assert "init_from" in client.refusal("check", "jobs/next.yaml", "--set", "init_from=jobs/next.yaml")

    shutil.rmtree(client.cwd / "jobs/first")
    assert "jobs/first" in client.refusal("train", "jobs/next.yaml", "--out", "other")
    assert client.json("train", "jobs/next.yaml", "--steps", "2048", "--out", "run")["steps"] == 2048
    (client.cwd / "run/result.json").unlink()
    shutil.rmtree(client.cwd / "run/checkpoint")
    assert "needs its init_from" in client.refusal("train", "run/job.yaml", "--out", "run")


def test_a_run_goes_on_only_with_the_steps_that_its_dataset_had(client, probe_actor):
    client.env["FASTRL_ACTOR"] = str(probe_actor)
    job = CLONING | {"dataset": "d.safetensors", "steps": 100}
    file = client.cwd / job["dataset"]
    arrays = own_arrays(make_episodes())
    write_own(file, arrays)
    train(client, job)
    train(client, job | {"steps": 200})
    before = snapshot(client.cwd / "run")

    changes = [
        own_arrays(make_episodes((3, 1, 5, 2))),
        arrays | {"episode_terminated": 1 - arrays["episode_terminated"]},
    ]
    changes += [arrays | {name: arrays[name] / 2} for name in ("observations", "actions", "rewards")]
    for changed in changes:
        write_own(file, changed)
        flags = job_flags(job | {"steps": 300})
        assert f"its dataset {file} has changed" in client.refusal("train", *flags, "--out", "run")
    assert snapshot(client.cwd / "run") == before

    write_own(file, arrays, note="the same steps in other bytes")
    assert train(client, job | {"steps": 300})["steps"] == 300


def test_the_pause_and_resume_commands(client, daemon):
    client.env["FASTRL_ADDRESS"] = daemon.address
    job = daemon.wait_for_steps(
        daemon.call("Get", id=client.text("submit", *job_flags(ENDLESS), "--name", "a b").strip())
    )
    watching = client.start("watch", job.id, "--json")
    assert "job 1 is paused" in client.text("pause", job.id)
    paused = json.loads(watching.communicate(timeout=DEADLINE_SECONDS)[0])
    assert watching.returncode == 1 and paused == client.json("status", job.id)
    assert (paused["name"], paused["state"], paused["note"]) == ("a b", "paused", "a client asked for it")
    assert paused["checkpoint_steps"] == paused["steps"] and not daemon.children()
    assert "cancel it first" in client.refusal("delete", job.id)
    assert "steps can only grow" in client.refusal("resume", job.id, "--steps", "1e3")

    assert client.text("resume", job.id) == "job 1 is running\n"
    assert "pause it first" in client.refusal("resume", job.id, "--steps", "2e11")
    assert daemon.wait_for_steps(job, paused["steps"] + 1).checkpoint_steps == paused["steps"]
    daemon.call("Pause", id=job.id)
    assert client.json("cancel", job.id)["state"] == "cancelled"
    assert json.loads((Path(job.run_dir) / "result.json").read_text())["state"] == "cancelled"

    done = daemon.train(SMALL_PPO)
    assert "already succeeded" in client.text("resume", done.id)
    assert client.json("resume", done.id, "--steps", "2_048", "--watch")["steps"] == 2048


def test_a_name_stands_for_its_job_in_every_command(client, daemon):
    client.env["FASTRL_ADDRESS"] = daemon.address
    for name in ("a,b", "a", "a b"):
        client.run("submit", *job_flags(SMALL_PPO), "--name", name, "--watch")
    for command in ("status", "watch", "pause", "resume", "cancel", "metrics", "plot", "logs"):
        assert client.json(command, "a") == client.json(command, "2")
        assert '"b"' in client.refusal(command, "b")
    assert client.json("fetch", "a b", "--out", "a")["id"] == "3"
    assert client.json("logs", "a") == client.json("logs", "3")  # now a directory
    assert client.json("delete", "a")["id"] == "2"


def test_submit_with_out_takes_over_a_run_as_train_does(client, daemon):
    first = train(client, SMALL_PPO)
    flags = [*job_flags(SMALL_PPO), "--out", "run", "--watch", "--connect", daemon.address]
    assert client.json("submit", *flags) == first | {"id": "1"}
    assert client.json("submit", *flags, "--set", "steps=2048")["updates"] == 2 * first["updates"]


@pytest.mark.sanitized
def test_requests_that_cross_each_get_an_answer(daemon):
    job = daemon.submit(ENDLESS)

    def ask(method):
        return daemon.state(daemon.call(method, id=job.id))

    with ThreadPoolExecutor(8) as pool:
        methods = ["Pause", "Resume", "Resume", "Cancel", "Resume"] * 8
        answers = set(zip(methods, pool.map(ask, methods), strict=True))
        assert {state for method, state in answers if method != "Resume"} <= {"PAUSED", "CANCELLED"}
        assert {state for method, state in answers if method == "Resume"} == {"RUNNING"}
        ask("Cancel")
        deletions = [pool.submit(daemon.call, "Delete", id=job.id) for _ in range(8)]
    assert sorted(call.exception() is None for call in deletions) == [False] * 7 + [True]
    assert refusal(daemon.get, job)[0] == "NOT_FOUND" and not daemon.children()
