"""The Jobs service, through a stock gRPC stub."""

import csv
import json
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from daemon_process import ENDLESS, IDLE, SMALL_PPO, SMALL_SAC, policy_bytes, refusal, wait_until
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase


@pytest.mark.sanitized
def test_a_stock_stub_submits_a_job_and_reads_its_metrics(api, daemon):
    text = "{algo: ppo, env: CartPole-v1, steps: 1000, n_steps: 128, n_epochs: 2, eval_episodes: 3}"
    with grpc.insecure_channel(daemon.address) as channel:
        jobs = api.jobs_grpc.JobsStub(channel)
        submitted = jobs.Submit(api.jobs.SubmitRequest(job_yaml=text))
        job = list(jobs.Watch(api.jobs.WatchRequest(id=submitted.id)))[-1]
        points = jobs.Metrics(api.jobs.MetricsRequest(id=job.id)).points

    assert daemon.state(job) == "SUCCEEDED"
    assert (job.steps, job.total_steps, job.updates) == (1024, 1024, 8 * 2 * 2)
    assert job.episodes > 0 and job.recent_return > 0
    assert (job.evaluation.step, job.evaluation.episodes) == (1024, 3)
    assert job.steps_per_second == pytest.approx(job.steps / job.train_seconds)
    time = job.time
    parts = [time.learner_seconds, time.env_seconds, time.transport_seconds, time.waiting_seconds]
    assert min(parts) >= 0 and sum(parts) == pytest.approx(job.train_seconds)
    assert time.limit == 1 + parts.index(max(parts))

    with (Path(job.run_dir) / "metrics.csv").open() as file:
        assert [(p.step, p.name) for p in points] == [
            (int(r["step"]), r["name"]) for r in csv.DictReader(file)
        ]
    assert {"charts/episodic_return", "charts/SPS", "losses/value_loss"} <= {p.name for p in points}
    assert daemon.metrics(job, page_size=7) == list(points)
    assert [p.value for p in daemon.metrics(job, "eval/episodic_return")] == [job.evaluation.return_mean]
    assert daemon.children() == []


def test_other_tools_read_a_real_run(daemon):
    from safetensors.numpy import load
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    job = daemon.train(SMALL_SAC)
    events = EventAccumulator(job.run_dir).Reload()
    points = daemon.metrics(job)
    assert set(events.Tags()["scalars"]) == {point.name for point in points}
    returns = [point for point in points if point.name == "charts/episodic_return"]
    assert returns and [(e.step, e.value) for e in events.Scalars("charts/episodic_return")] == [
        (point.step, pytest.approx(point.value)) for point in returns
    ]
    tensors = load(policy_bytes(job))
    assert tensors and all(math.isfinite(tensor.sum()) for tensor in tensors.values())


def test_reflection_and_health(daemon):
    database = ProtoReflectionDescriptorDatabase(daemon.channel)
    assert {"fastrl.v1.Jobs", "fastrl.v1.Actors"} <= set(database.get_services())
    assert database.FindFileContainingSymbol("fastrl.v1.Jobs").name == "fastrl/v1/jobs.proto"
    answer = health_pb2_grpc.HealthStub(daemon.channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING


def test_check_resolves_a_job_and_writes_nothing(daemon):
    job = {"algo": "ppo", "env": "HalfCheetah-v5", "n_envs": 2}
    checked = daemon.call("Check", job_yaml=json.dumps(job))
    assert checked.spaces.observation_size == 17 and list(checked.spaces.box.low) == [-1] * 6
    assert f"\nthreads: {checked.needs.threads}\n" in checked.resolved_yaml
    assert re.search(r"mujoco: .?3\.", checked.resolved_yaml)
    assert list((daemon.data_dir / "runs").iterdir()) == []
    assert not daemon.call("List").jobs


def test_only_expensive_on_policy_jobs_get_several_actors(daemon):
    def actors(algo, env, n_envs=2):
        return daemon.call(
            "Check", job_yaml=json.dumps({"algo": algo, "env": env, "n_envs": n_envs})
        ).needs.actors

    assert actors("ppo", "CartPole-v1") == actors("sac", "HalfCheetah-v5") == 1
    assert actors("ppo", "HalfCheetah-v5") == min(2, actors("ppo", "HalfCheetah-v5", n_envs=256))


def test_the_memory_need_counts_the_envs(daemon):
    job = ENDLESS | {"env": "HalfCheetah-v5", "n_envs": 512, "n_steps": 1, "actors": 1}
    need_bytes = daemon.call("Check", job_yaml=json.dumps(job)).needs.memory_bytes
    daemon.wait_for_steps(daemon.submit(job))
    (actor,) = daemon.children()
    resident_pages = int(Path(f"/proc/{actor}/statm").read_text().split()[1])
    assert need_bytes == pytest.approx(resident_pages * os.sysconf("SC_PAGE_SIZE"), rel=0.5)


def test_the_resolved_job_trains_the_same_policy_again(daemon):
    first = daemon.train(SMALL_SAC)
    again = daemon.wait(daemon.call("Submit", job_yaml=(Path(first.run_dir) / "job.yaml").read_text()))
    assert policy_bytes(again) == policy_bytes(first)


@pytest.mark.sanitized
def test_bad_jobs_are_refused_at_submit_with_the_cause(daemon):
    cases = [
        ("", "algo"),
        ("{algo: [", "job:"),
        (SMALL_PPO | {"learing_rate": 1}, 'did you mean "learning_rate"'),
        (SMALL_PPO | {"env": "CartPol-v1"}, '"CartPole-v1"'),
        (SMALL_PPO | {"env": "--help"}, '"--help"'),
        (SMALL_SAC | {"env": "CartPole-v1"}, "discrete"),
        (SMALL_SAC | {"env": "Wide", "steps": 10**9, "buffer_size": 10**9}, "MiB of it for replay"),
        (SMALL_PPO | {"env": "Wide", "n_steps": 2048}, "the limit for a message is 256 MiB"),
    ]
    for job, text in cases:
        code, message = refusal(
            daemon.call, "Submit", job_yaml=job if isinstance(job, str) else json.dumps(job)
        )
        assert code == "INVALID_ARGUMENT" and text in message
    assert list((daemon.data_dir / "runs").iterdir()) == []
    assert daemon.train(SMALL_PPO).id == "1"


@pytest.mark.sanitized
def test_malformed_requests_leave_the_daemon_running(api, daemon):
    job = daemon.submit(ENDLESS)
    for method in api.jobs.DESCRIPTOR.services_by_name["Jobs"].methods:
        send = daemon.channel.unary_unary(f"/fastrl.v1.Jobs/{method.name}")
        for garbage in (b"\xff" * 20, b"\x0a\x7fshort", b"\x0f\x01"):
            assert refusal(send, garbage)[0] == "INVALID_ARGUMENT"
    for method in ("Get", "Cancel", "Pause", "Resume", "Delete", "Metrics", "Logs", "ListFiles", "ReadFile"):
        for bad_id in ("", "2", "01", "../1", "%s%n", "é" * 5000):
            assert refusal(daemon.call, method, id=bad_id)[0] == "NOT_FOUND"
    assert refusal(daemon.call, "List", page_token="x")[0] == "INVALID_ARGUMENT"
    assert refusal(daemon.call, "Metrics", id=job.id, cursor=2**64 - 1)[0] == "INVALID_ARGUMENT"
    assert refusal(daemon.call, "Submit", job_yaml="#" * 5_000_000)[0] == "RESOURCE_EXHAUSTED"
    assert daemon.call("Logs", id=job.id, offset=2**64 - 1).text == b""
    daemon.wait_for_steps(job, daemon.get(job).steps + 1)


@pytest.mark.sanitized
def test_cancel_saves_the_policy_and_delete_removes_the_run(daemon):
    job = daemon.wait_for_steps(daemon.submit(ENDLESS))
    watching = daemon.call("Watch", id=job.id)
    abandoned = daemon.call("Watch", id=job.id)
    next(abandoned)
    abandoned.cancel()
    assert refusal(daemon.call, "Delete", id=job.id) == (
        "FAILED_PRECONDITION",
        "job 1 is running; cancel it first",
    )

    cancelled = daemon.call("Cancel", id=job.id)
    assert daemon.state(cancelled) == "CANCELLED" and daemon.children() == []
    assert list(watching)[-1] == cancelled == daemon.call("Cancel", id=job.id)
    assert policy_bytes(cancelled) == policy_bytes(daemon.train(ENDLESS | {"steps": cancelled.steps}))

    assert daemon.call("Delete", id=job.id).run_dir_removed
    assert not Path(job.run_dir).exists()
    assert [listed.id for listed in daemon.call("List").jobs] == ["2"]


@pytest.mark.sanitized
def test_a_reader_that_stalls_misses_updates_but_not_the_last(api, daemon, short_dir):
    # A long path makes each update large, and a small window leaves it no room on the way.
    job = daemon.submit(ENDLESS, short_dir.joinpath(*["x" * 200] * 18))
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    with grpc.insecure_channel(daemon.address, small_window) as channel:
        stalled = api.jobs_grpc.JobsStub(channel).Watch(api.jobs.WatchRequest(id=job.id))
        next(stalled)
        keeping_up = daemon.call("Watch", id=job.id)
        for _ in range(20):
            next(keeping_up)
        cancelled = daemon.call("Cancel", id=job.id)
        rest = list(stalled)
    assert len(rest) < 10 and rest[-1] == cancelled


def test_a_named_run_directory_is_never_overwritten_or_deleted(daemon, tmp_path):
    out = tmp_path / "my run"
    job = daemon.train(SMALL_PPO, out)
    policy = policy_bytes(job)
    for path, text in [(out, "already holds"), ("relative", "absolute"), (daemon.data_dir / "runs/9", "own")]:
        code, message = refusal(daemon.submit, SMALL_PPO, path)
        assert code == "INVALID_ARGUMENT" and text in message
    assert not daemon.call("Delete", id=job.id).run_dir_removed
    assert policy_bytes(job) == policy


@pytest.mark.sanitized
def test_only_the_runs_own_files_are_served_in_pieces(daemon, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    job = daemon.train(SMALL_PPO | {"eval_episodes": 0, "final_checkpoint": False}, tmp_path)
    (tmp_path / "best.safetensors").symlink_to("notes.txt")

    files = daemon.call("ListFiles", id=job.id).files
    assert [file.path.split(".")[0] for file in files] == [
        "events",
        "job",
        "log",
        "metrics",
        "policy",
        "result",
    ]
    for file in files:
        offsets = range(0, file.size_bytes, 1000)
        pieces = [
            daemon.call("ReadFile", id=job.id, path=file.path, offset=o, max_bytes=1000) for o in offsets
        ]
        assert b"".join(piece.data for piece in pieces) == (tmp_path / file.path).read_bytes()
        assert len({piece.generation for piece in pieces}) == 1
    for path in (
        "notes.txt",
        "best.safetensors",
        "",
        "./log",
        str(tmp_path / "log"),
        f"../{tmp_path.name}/log",
    ):
        assert refusal(daemon.call, "ReadFile", id=job.id, path=path)[0] == "NOT_FOUND"
    assert daemon.call("Logs", id=job.id).text.decode() == daemon.log(job)


@pytest.mark.sanitized
def test_jobs_past_the_limit_wait_in_order(start_daemon):
    daemon = start_daemon(launcher=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    jobs = [daemon.submit(IDLE) for _ in range(7)]

    def states():
        first = daemon.call("List", page_size=5)
        rest = daemon.call("List", page_token=first.next_page_token)
        assert not rest.next_page_token
        return "".join(daemon.state(job)[0] for job in [*first.jobs, *rest.jobs])

    assert states() == "RRRRQQQ"
    daemon.call("Cancel", id=jobs[4].id)
    assert states() == "RRRRCQQ"
    daemon.call("Cancel", id=jobs[1].id)
    assert states() == "RCRRCRQ"


def test_many_jobs_at_once_leave_no_process_or_descriptor(daemon):
    def descriptors():
        return len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))

    def run(seed):
        job = daemon.submit(SMALL_PPO | {"seed": seed})
        return daemon.call("Cancel", id=job.id) if seed % 2 else daemon.wait(job)

    run(0)
    before = descriptors()
    with ThreadPoolExecutor(20) as pool:
        jobs = list(pool.map(run, range(40)))
    assert {daemon.state(job) for job in jobs[::2]} == {"SUCCEEDED"}
    assert len({job.id for job in jobs}) == 40
    assert daemon.children() == []
    wait_until(lambda: descriptors() <= before)
