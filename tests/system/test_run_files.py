"""Checkpoints as files: their documented format, fetching them, cursors after a rewind, and `init_from`."""

import csv
import os
import struct
from pathlib import Path

import grpc
import pytest
from client_process import job_flags
from daemon_process import ENDLESS, SMALL_PPO, SMALL_SAC, refusal


def checkpoints(run_dir):
    return sorted(Path(run_dir, "checkpoint").glob("*.ckpt"))


def test_the_file_is_as_documented(daemon):
    job = daemon.train(SMALL_PPO)
    (path,) = checkpoints(job.run_dir)
    data = path.read_bytes()
    assert (path.name, struct.unpack_from("<8sQ", data)) == ("000001-step-1024.ckpt", (b"fastrlCP", 1))
    count = struct.unpack("<2Q", data[-16:])[0]
    entries_start = len(data) - 16 - 112 * count
    sections, offset = {}, 24
    for name, _, size, _ in struct.iter_unpack("<88s3Q", data[entries_start:-16]):
        sections[name.rstrip(b"\0").decode()] = data[offset : offset + size]
        offset += size
    assert offset == entries_start
    assert sections["trainer.updates"] == struct.pack("<q", job.updates)
    assert sections["trainer.state.actor.0.weight"] in Path(job.run_dir, "policy.safetensors").read_bytes()


@pytest.mark.sanitized
def test_a_fetched_run_goes_on_with_its_recording(daemon, client):
    job = SMALL_SAC | {"save_dataset": True, "learning_starts": 9000, "eval_episodes": 0, "steps": 9280}
    straight = Path(daemon.train(job).run_dir)
    first = daemon.train(job | {"steps": 9120})
    client.run("--connect", daemon.address, "fetch", first.id, "--out", "copy")
    assert (client.cwd / "copy/checkpoint/recording").stat().st_size > 0
    client.run("train", "copy/job.yaml", "--steps", "9280", "--out", "copy")
    for name in ("policy.safetensors", "dataset.safetensors"):
        assert (client.cwd / "copy" / name).read_bytes() == (straight / name).read_bytes()


def test_only_checkpoints_are_served_from_their_folder(daemon, tmp_path):
    job = daemon.train(SMALL_PPO, tmp_path / "run")
    folder = tmp_path / "run/checkpoint"
    (real,) = checkpoints(job.run_dir)
    (folder / "notes").write_text("private")
    (folder / "000002-step-5.ckpt").symlink_to("notes")
    os.mkfifo(folder / "recording")

    def listed():
        return [file.path for file in daemon.call("ListFiles", id=job.id).files if "checkpoint" in file.path]

    def is_served(path):
        try:
            return bool(daemon.call("ReadFile", id=job.id, path=path).data)
        except grpc.RpcError as error:
            assert error.code().name == "NOT_FOUND"
            return False

    assert listed() == [f"checkpoint/{real.name}"] and is_served(listed()[0])
    others = ["", "notes", "000002-step-5.ckpt", "recording", "../log", f"./{real.name}"]
    assert not any(is_served(f"checkpoint/{name}") for name in others) and not is_served("checkpoint")
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    assert listed() == [] and not is_served(f"checkpoint/{real.name}")


def test_a_cursor_from_a_part_that_was_written_anew_is_refused(daemon):
    job = daemon.submit(ENDLESS | {"log_every": 64, "checkpoint_every": 0})

    def cursor_at_the_end():
        page = daemon.call("Metrics", id=job.id)
        while page.more:
            page = daemon.call("Metrics", id=job.id, cursor=page.next_cursor)
        return page.next_cursor

    daemon.wait_for_steps(job, 256)
    paused = daemon.call("Pause", id=job.id)
    kept = cursor_at_the_end()
    daemon.call("Resume", id=job.id)
    daemon.wait_for_steps(job, paused.steps + 1024)
    cancelled = daemon.call("Cancel", id=job.id)
    stale = cursor_at_the_end()
    daemon.call("Resume", id=job.id)
    daemon.wait_for_steps(job, cancelled.steps + 1024)
    daemon.call("Cancel", id=job.id)

    assert daemon.call("Metrics", id=job.id, cursor=kept).points[0].step >= paused.steps
    code, message = refusal(daemon.call, "Metrics", id=job.id, cursor=stale)
    assert code == "INVALID_ARGUMENT" and "gone back to a checkpoint" in message


def test_a_warm_start_collects_with_the_loaded_policy_from_its_first_step(client):
    job = {"algo": "ppo", "env": "CartPole-v1", "n_envs": 4, "n_steps": 256, "normalize": True}
    trained = client.json("train", *job_flags(job | {"steps": 30000}), "--out", "first")
    assert trained["eval_return_mean"] > 200
    again = job | {"steps": 2048, "seed": 5, "init_from": "first", "log_every": 2048}
    assert client.json("train", *job_flags(again), "--out", "second")["eval_return_mean"] > 200
    with (client.cwd / "second/metrics.csv").open() as file:
        returns = [
            float(row["value"]) for row in csv.DictReader(file) if row["name"] == "charts/episodic_return"
        ]
    assert returns[0] > 100  # a fresh policy gets about 22

    message = client.refusal("train", *job_flags(again | {"net_arch": [32]}), "--out", "third")
    assert message.startswith('init_from: "actor.0.weight" is 64 x 4') and not (client.cwd / "third").exists()
