"""The queue across restarts, with Python's sqlite3 as the other reader and writer of its file."""

import contextlib
import json
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from daemon_process import DEADLINE_SECONDS, ENDLESS, SMALL_PPO, SMALL_SAC, refusal, wait_until
from run_outcomes import outcome, snapshot

ONE_AT_A_TIME = ["--max-running", "1"]


def sql(daemon, statement, *values):
    with contextlib.closing(sqlite3.connect(daemon.data_dir / "jobs.db")) as store, store:
        return store.execute(statement, values).fetchall()


def states(daemon):
    return "".join(daemon.state(job)[0] for job in daemon.call("List").jobs)


@pytest.mark.sanitized
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_brings_back_every_job_in_its_state_and_order(start_daemon, how):
    daemon = start_daemon(flags=ONE_AT_A_TIME)
    at_rest = [daemon.train(SMALL_PPO), daemon.fail(SMALL_PPO | {"env": "Raises"})[0]]
    running, last, paused, cancelled, first = (daemon.submit(ENDLESS) for _ in range(5))
    at_rest += [daemon.call("Pause", id=paused.id), daemon.call("Cancel", id=cancelled.id)]
    daemon.call("Pause", id=last.id)
    daemon.call("Resume", id=last.id)
    daemon.wait_for_steps(running)
    assert states(daemon) == "SFRQPCQ"
    daemon.stop(how)

    daemon = start_daemon(flags=ONE_AT_A_TIME)
    assert states(daemon) == "SFRQPCQ"
    assert [str(daemon.get(job)) for job in at_rest] == [str(job) for job in at_rest]  # as text, for the NaNs
    assert daemon.get(last).note == f"waiting behind job {first.id}"
    daemon.call("Cancel", id=running.id)
    assert states(daemon) == "SFCQPCR"


def test_names_are_unique_and_stay_text(start_daemon):
    name = 'x\'); DROP TABLE jobs; -- "é" %s'
    daemon = start_daemon()

    def submit(name):
        return daemon.call("Submit", job_yaml=json.dumps(SMALL_PPO), name=name)

    job = daemon.wait(submit(name))
    assert refusal(submit, name)[0] == "ALREADY_EXISTS"
    for bad in ("x" * 256, "two\nlines", "7"):
        assert refusal(submit, bad)[0] == "INVALID_ARGUMENT"
    assert sql(daemon, "SELECT id, name, state FROM jobs") == [(1, name, "succeeded")]
    daemon.call("Delete", id=job.id)
    assert submit(name).name == name and submit("x" * 255).id == "3"


def test_no_id_is_used_twice(start_daemon):
    daemon = start_daemon()
    daemon.train(SMALL_PPO)
    daemon.call("Delete", id=daemon.train(SMALL_PPO).id)
    daemon.stop(signal.SIGKILL)
    daemon = start_daemon()
    assert daemon.train(SMALL_PPO).id == "3"
    daemon.stop()
    (daemon.data_dir / "jobs.db").unlink()
    assert start_daemon().train(SMALL_PPO).id == "4"


def test_a_store_that_cannot_be_read_is_refused_and_left_alone(daemon, bin_dir):
    daemon.train(SMALL_PPO)
    daemon.stop()
    store = daemon.data_dir / "jobs.db"
    sound = store.read_bytes()
    spoilers = [
        (lambda: sql(daemon, "PRAGMA user_version = 2"), "has version 2"),
        (lambda: sql(daemon, "PRAGMA application_id = 7"), "some other database"),
        (lambda: sql(daemon, "UPDATE jobs SET status_json = '{}'"), "job 1 cannot be read"),
        (lambda: store.write_text("no database at all\n" * 100), "is damaged"),
        (lambda: store.write_bytes(sound[:6000]), "is damaged"),
        (lambda: store.write_bytes(sound[:4096] + b"\xff" * 100 + sound[4196:]), "is damaged"),
    ]
    for spoil, text in spoilers:
        store.write_bytes(sound)
        spoil()
        before = snapshot(daemon.data_dir)
        flags = ["--data-dir", daemon.data_dir, "--listen", daemon.address]
        ended = subprocess.run(
            [bin_dir / "fastrld", *flags],
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECONDS,
            check=False,
        )
        assert ended.returncode == 2 and text in ended.stderr and str(store) in ended.stderr
        assert snapshot(daemon.data_dir) == before


def test_an_end_that_reached_only_the_run_directory_is_not_trained_again(start_daemon):
    daemon = start_daemon()
    job = daemon.train(SMALL_PPO | {"final_checkpoint": False})
    daemon.stop()
    sql(daemon, "UPDATE jobs SET state = 'running'")
    daemon = start_daemon()
    assert daemon.wait(job) == job
    assert daemon.log(job).count("started on") == 1


def test_a_job_that_can_no_longer_start_holds_up_no_other(start_daemon, tmp_path):
    daemon = start_daemon(flags=ONE_AT_A_TIME)
    gone = daemon.submit(ENDLESS)
    large = daemon.submit(SMALL_SAC | {"env": "Wide", "steps": 10**9, "buffer_size": 200})
    replaced = daemon.submit(SMALL_PPO, tmp_path)
    last = daemon.submit(SMALL_PPO)
    daemon.stop()
    shutil.rmtree(gone.run_dir)
    (tmp_path / "job.yaml").write_text((tmp_path / "job.yaml").read_text().replace("seed: 0", "seed: 9"))
    before = snapshot(tmp_path)

    daemon = start_daemon(flags=[*ONE_AT_A_TIME, "--memory-mib", "4"])
    assert daemon.state(daemon.wait(last)) == "SUCCEEDED"
    assert states(daemon) == "FPFS"
    assert f"{gone.run_dir}, or its job.yaml, is gone" in daemon.get(gone).error.message
    assert "the daemon may use 4 MiB" in daemon.get(large).note
    assert "the daemon may use 4 MiB" in refusal(daemon.call, "Resume", id=large.id)[1]
    assert "seed is 9 there and 0 here" in daemon.get(replaced).error.message
    assert snapshot(tmp_path) == before


def test_a_queued_job_keeps_its_files_when_the_data_directory_moves(start_daemon, client, short_dir):
    daemon = start_daemon(flags=ONE_AT_A_TIME)
    source = Path(daemon.train(SMALL_SAC | {"save_dataset": True}).run_dir)
    flags = ["--set", f"init_from={source}", "--set", f"dataset={source}", "--connect", daemon.address]

    def submit():
        return daemon.call("Get", id=client.json("submit", source / "job.yaml", *flags)["id"])

    straight = daemon.wait(submit())
    expected = outcome(straight.run_dir)
    assert expected != outcome(source)
    blocker = daemon.submit(ENDLESS)
    job = submit()
    daemon.call("Delete", id="1")
    daemon.stop(signal.SIGKILL)

    wait_until(lambda: not daemon.children())
    (short_dir / "moved").mkdir()
    daemon.data_dir.rename(short_dir / "moved" / "data")
    daemon = start_daemon("moved")
    job = daemon.wait(job)
    assert daemon.state(job) == "SUCCEEDED", job.error.message
    assert outcome(job.run_dir) == expected and daemon.state(daemon.get(blocker)) == "RUNNING"


def test_an_ephemeral_daemon_forgets_its_jobs(start_daemon):
    daemon = start_daemon(flags=["--ephemeral"])
    daemon.train(SMALL_PPO)
    daemon.stop()
    assert not (daemon.data_dir / "jobs.db").exists() and states(start_daemon()) == ""
