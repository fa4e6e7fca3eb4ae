"""A job's files, sent with stock gRPC stubs."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from client_process import job_flags
from daemon_process import ENDLESS, SMALL_PPO, policy_bytes, refusal, wait_until
from dataset_files import CLONING, Datasets, make_episodes, own_arrays, write_own

pytestmark = pytest.mark.sanitized

PIECE_BYTES = 1 << 20
JOB = CLONING | {"dataset": "toy"}


@pytest.fixture
def dataset(tmp_path):
    """A file of several pieces."""
    return write_own(tmp_path / "toy.safetensors", own_arrays(make_episodes([50000, 7, 50000])))


def upload(daemon, content):
    upload_id = ""
    for offset in range(0, len(content), PIECE_BYTES):
        data = content[offset : offset + PIECE_BYTES]
        reply = daemon.call("Upload", upload_id=upload_id, size_bytes=len(content), offset=offset, data=data)
        assert reply.received_bytes == offset + len(data)
        upload_id = reply.upload_id
    return upload_id


def request(upload_id, job=JOB):
    return {"job_yaml": json.dumps(job), "files": [{"setting": "dataset", "upload_id": upload_id}]}


def stored(daemon, folder):
    return list((daemon.data_dir / folder).iterdir())


def test_an_upload_serves_many_jobs_and_each_keeps_its_copy(daemon, dataset, tmp_path):
    upload_id = upload(daemon, dataset.read_bytes())
    summary = daemon.call("Check", **request(upload_id)).dataset
    assert (summary.steps, summary.episodes) == (100007, 3)
    jobs = [daemon.call("Submit", **request(upload_id), run_dir=out) for out in ("", str(tmp_path / "run"))]
    daemon.call("DiscardUpload", upload_id=upload_id)
    assert refusal(daemon.call, "Submit", **request(upload_id))[0] == "NOT_FOUND"
    wait_until(lambda: not stored(daemon, "uploads"))

    assert [daemon.state(daemon.wait(job)) for job in jobs] == ["SUCCEEDED"] * 2
    assert policy_bytes(jobs[0]) == policy_bytes(jobs[1])
    for job in jobs:
        assert (daemon.data_dir / "runs" / job.id / "inputs/dataset").read_bytes() == dataset.read_bytes()
        daemon.call("Delete", id=job.id)
    assert not stored(daemon, "runs")
    assert policy_bytes(jobs[1])


def test_the_daemon_opens_no_path_and_takes_no_stray_file(daemon, dataset):
    status, message = refusal(daemon.submit, CLONING | {"dataset": str(dataset)})
    assert status == "INVALID_ARGUMENT"
    assert "the daemon opens no path" in message

    sound = request(upload(daemon, dataset.read_bytes()))
    for fields in (
        sound | {"job_yaml": json.dumps(SMALL_PPO)},
        sound | {"files": sound["files"] * 2},
        sound | {"files": [sound["files"][0] | {"setting": "env"}]},
        sound | {"run_dir": str(daemon.data_dir / "uploads/run")},
        sound | {"run_dir": str(dataset / "run")},
    ):
        assert refusal(daemon.call, "Submit", **fields)[0] == "INVALID_ARGUMENT"
    assert refusal(daemon.call, "Submit", **request(str(dataset)))[0] == "NOT_FOUND"
    assert not stored(daemon, "runs")


def test_the_daemon_checks_an_upload_itself(daemon, tmp_path):
    arrays = own_arrays(make_episodes([200000, 200000, 7]))  # more than it checks at a time
    arrays["rewards"][-2] = np.nan
    content = write_own(tmp_path / "bad", arrays).read_bytes()
    for sent, reason in [
        (content, "episode 2, step 5: `rewards` is NaN"),
        (content[:5000], "the file is cut short"),
        (b"\x89HDF\r\n\x1a\n" + bytes(100), "not a safetensors file"),
    ]:
        status, message = refusal(daemon.call, "Submit", **request(upload(daemon, sent)))
        assert status == "INVALID_ARGUMENT"
        assert message.startswith(f"dataset toy: {reason}")


def test_a_wrong_piece_is_refused_and_the_upload_goes_on(daemon):
    for size in (0, 2**40 + 1):
        assert "size_bytes must be from 1 to" in refusal(daemon.call, "Upload", size_bytes=size)[1]
    upload_id = daemon.call("Upload", size_bytes=6, data=b"abc").upload_id
    for fields, reason in [
        ({"offset": 0, "data": b"abc"}, "the next piece must have offset 3, not 0"),
        ({"offset": 3, "data": b"defg"}, "the piece goes past the upload's size_bytes, 6"),
        (
            {"offset": 3, "data": bytes(PIECE_BYTES + 1)},
            "a piece has 1048577 bytes, and the limit is 1048576",
        ),
    ]:
        assert refusal(daemon.call, "Upload", upload_id=upload_id, **fields) == ("INVALID_ARGUMENT", reason)
    assert "has only 3 of its 6 bytes" in refusal(daemon.call, "Check", **request(upload_id))[1]
    assert daemon.call("Upload", upload_id=upload_id, offset=3, data=b"def").received_bytes == 6
    assert [path.read_bytes() for path in stored(daemon, "uploads")] == [b"abcdef"]
    assert refusal(daemon.call, "Upload", upload_id="other", data=b"x")[0] == "NOT_FOUND"


def test_a_full_disk_ends_the_upload_and_not_the_daemon(start_daemon, client, dataset):
    daemon = start_daemon(launcher=["prlimit", "--fsize=1500000"])
    message = client.refusal(*Datasets(client, daemon).words("submit", dataset, {}), status=1)
    assert "cannot write the upload" in message
    wait_until(lambda: not stored(daemon, "uploads"))
    daemon.train(SMALL_PPO)


def test_the_client_leaves_no_upload(daemon, client, dataset):
    datasets = Datasets(client, daemon)
    datasets.refusal(dataset, env="Pendulum-v1")
    client.run(*datasets.words("check", dataset, {}))
    assert Path(datasets.copy(dataset)).read_bytes() == dataset.read_bytes()
    wait_until(lambda: not stored(daemon, "uploads"))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_no_upload_outlasts_its_daemon(start_daemon, how):
    daemon = start_daemon()
    upload_id = upload(daemon, b"abc")
    daemon.stop(how)
    assert len(stored(daemon, "uploads")) == (how == signal.SIGKILL)
    daemon = start_daemon()
    assert not stored(daemon, "uploads")
    assert refusal(daemon.call, "DiscardUpload", upload_id=upload_id)[0] == "NOT_FOUND"


def test_other_files_in_an_uploads_folder_are_left_alone(start_daemon):
    daemon = start_daemon()
    daemon.stop()
    theirs = {daemon.data_dir / "uploads" / name for name in ("photo.jpg", "0123456789abcdef" * 2)}
    for path in theirs:
        path.write_text("mine")
    daemon = start_daemon()
    upload(daemon, b"abc")
    daemon.stop()
    assert set(stored(daemon, "uploads")) == theirs


def test_a_copy_that_changes_while_its_job_is_queued_fails_that_job(start_daemon, dataset):
    daemon = start_daemon(launcher=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    upload_id = upload(daemon, dataset.read_bytes())
    running = [daemon.submit(ENDLESS) for _ in range(4)]
    job = daemon.call("Submit", **request(upload_id))
    arrays = own_arrays(make_episodes([50000, 7, 50000]))
    narrow = write_own(dataset, arrays | {"observations": arrays["observations"][:, :1].copy()})
    (Path(job.run_dir) / "inputs/dataset").write_bytes(narrow.read_bytes())
    for other in running:
        daemon.call("Cancel", id=other.id)
    assert "has changed since the job was submitted" in daemon.wait(job).error.message


def test_ctrl_c_during_the_upload_starts_no_job(client, tmp_path):
    steps = 4_000_000
    arrays = own_arrays(make_episodes([1])) | {
        "observations": np.zeros((steps + 1, 3), np.float32),
        "actions": np.zeros((steps, 1), np.float32),
        "rewards": np.zeros(steps, np.float32),
        "episode_lengths": np.array([steps], np.int32),
    }
    job = CLONING | {"env": "Pendulum-v1", "dataset": str(write_own(tmp_path / "long", arrays))}
    process = client.start("train", *job_flags(job), "--out", "run")
    # The private daemon's folder comes before the upload. ThreadSanitizer briefly has a file there too.
    while not any(client.temporary.glob("fastrl-*")):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert "no job was started" in process.communicate()[1]
    assert process.returncode == 1
    assert (client.leftovers(), list(client.cwd.iterdir())) == ([], [])


def test_a_check_can_be_given_up_and_the_daemon_stopped_at_any_point(daemon, tmp_path):
    path = write_own(tmp_path / "long", own_arrays(make_episodes([500000])))
    check = daemon.api.jobs.CheckRequest(**request(upload(daemon, path.read_bytes())))
    calls = [daemon.jobs.Check.future(check) for _ in range(24)]
    assert calls[0].result().dataset.steps == 500000
    for call in calls[1::2]:
        call.cancel()
    assert calls[10].result().dataset.steps == 500000
    assert daemon.stop() == 0
    assert not stored(daemon, "uploads")
