"""What the first version wrote still opens: policies, checkpoints and a job store."""

import json
import shutil
from pathlib import Path

import fastrl
import pytest
from package_envs import Slides


@pytest.fixture
def old_data(source_dir, short_dir):
    """A copy, where the next daemon looks for its data."""
    return shutil.copytree(source_dir / "tests/fixtures/v1/data", short_dir / "daemon/data")


def test_an_old_policy_still_scores(client, old_data):
    assert client.json("eval", old_data / "runs/1/policy.safetensors")["eval_return_mean"] > 475


@pytest.mark.parametrize("name", ["image", "recurrent"])
def test_an_old_policy_with_images_acts_as_it_did(source_dir, name):
    folder = source_dir / "tests/fixtures/v1/policies"
    then = json.loads((folder / f"{name}.json").read_text())["eval_return_mean"]
    policy = fastrl.load(folder / f"{name}.safetensors")
    assert Slides().score(policy.start_episode()) == pytest.approx(then, abs=1e-5)


def test_an_old_run_is_extended_from_its_checkpoint(client, old_data):
    run = old_data / "runs/1"
    metrics = (run / "metrics.csv").read_text()
    assert client.json("train", run / "job.yaml", "--out", run)["steps"] == 20480
    result = client.json("train", run / "job.yaml", "--steps", "20736", "--out", run)
    assert (result["steps"], result["updates"]) == (20736, 3240) and result["eval_return_mean"] > 200
    assert (run / "metrics.csv").read_text().startswith(metrics)  # with their seconds, so not written again


def test_an_old_store_resumes_its_jobs(start_daemon, old_data):
    stopped = json.loads((old_data / "runs/2/result.json").read_text())
    daemon = start_daemon()
    finished, interrupted, paused = jobs = daemon.call("List").jobs
    assert [(job.name, daemon.state(job)) for job in jobs] == [
        ("finished", "SUCCEEDED"),
        ("interrupted", "RUNNING"),
        ("paused", "PAUSED"),
    ]
    assert Path(finished.run_dir) == old_data / "runs/1" and finished.evaluation.return_mean > 475

    daemon.wait_for_steps(interrupted, stopped["steps"] + 1)
    assert f"resumed from the checkpoint of step {stopped['steps']}" in daemon.log(interrupted)
    daemon.call("Cancel", id=interrupted.id)
    assert daemon.state(daemon.wait(daemon.call("Resume", id=paused.id))) == "SUCCEEDED"
