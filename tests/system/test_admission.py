"""Which jobs run, which wait, and which are refused."""

import json
from pathlib import Path

import grpc
import pytest
from daemon_process import IDLE, SMALL_PPO, SMALL_SAC, refusal, wait_until


def notes(daemon):
    return [job.note or daemon.state(job) for job in daemon.call("List").jobs]


def test_a_job_waits_for_memory_and_is_not_overtaken(start_daemon):
    large = SMALL_SAC | {"env": "Slow", "steps": 10**9, "buffer_size": 2 * 10**6, "chunk_steps": 1}
    need_mib = (
        start_daemon("measuring").call("Check", job_yaml=json.dumps(large)).needs.memory_bytes // 2**20 + 1
    )
    daemon = start_daemon(flags=["--memory-mib", str(need_mib + 10)])
    first, _, _ = daemon.submit(large), daemon.submit(large), daemon.submit(IDLE)
    assert notes(daemon) == [
        "RUNNING",
        f"waiting for memory: it needs {need_mib} MiB, and 10 of {need_mib + 10} are free",
        "waiting behind job 2",
    ]
    daemon.call("Pause", id=first.id)
    assert notes(daemon) == ["a client asked for it", "RUNNING", "RUNNING"]

    code, message = refusal(daemon.submit, large | {"buffer_size": 10**7})
    assert code == "INVALID_ARGUMENT" and f"the daemon may use {need_mib + 10} MiB" in message


def test_past_four_jobs_each_needs_cores_of_its_own(start_daemon):
    daemon = start_daemon(flags=["--cores", "8"])
    for wish in ({"threads": 2}, {"n_envs": 2, "actors": 2}, {}, {}, {}, {"threads": 3}, {}):
        daemon.submit(IDLE | wish)
    waiting = ["waiting for cores: it needs 3, and 1 of 8 are free", "waiting behind job 6"]
    assert notes(daemon) == ["RUNNING"] * 5 + waiting
    daemon.call("Cancel", id="6")
    assert notes(daemon)[-1] == "RUNNING"


def test_more_threads_than_cores_still_run_so_that_a_run_can_be_repeated(start_daemon):
    assert start_daemon(flags=["--cores", "1"]).train(SMALL_PPO | {"threads": 3}).threads == 3


def test_a_job_says_that_it_waits_for_a_remote_actor_and_can_pause_meanwhile(daemon):
    job = daemon.submit(SMALL_PPO | {"actors": 0})
    wait_until(lambda: "waiting for a remote actor" in daemon.get(job).note)
    assert (daemon.state(daemon.get(job)), daemon.get(job).connected_actors) == ("RUNNING", 0)
    assert daemon.state(daemon.call("Pause", id=job.id)) == "PAUSED"


def test_queued_and_paused_jobs_hold_no_descriptors(start_daemon):
    daemon = start_daemon(flags=["--max-running", "1"])

    def descriptors():
        return len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))

    daemon.wait_for_steps(daemon.submit(IDLE))
    before = descriptors()
    jobs = [daemon.submit(IDLE) for _ in range(12)]
    for job in jobs[6:]:
        daemon.call("Pause", id=job.id)
    assert daemon.get(jobs[0]).note == "waiting for a place: --max-running is 1"
    wait_until(lambda: descriptors() <= before)


def test_submissions_that_wait_count_towards_the_queues_limit(api, daemon):
    request = api.jobs.SubmitRequest(job_yaml="{algo: ppo, env: SleepsOnOpen}")
    channels = [
        grpc.insecure_channel(daemon.address, [("grpc.use_local_subchannel_pool", 1)]) for _ in range(11)
    ]
    calls = [
        api.jobs_grpc.JobsStub(channel).Submit.future(request) for channel in channels for _ in range(91)
    ]
    (refused,) = wait_until(lambda: [call for call in calls if call.done()])
    assert refusal(refused.result) == (
        "RESOURCE_EXHAUSTED",
        "1000 jobs are queued or being checked, which is the limit; wait, or cancel some",
    )
    assert len(daemon.children()) == 8
    for channel in channels:
        channel.close()
    wait_until(lambda: not daemon.children())
    daemon.train(SMALL_PPO)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 2**20 + "\n", "limit of 1048576 bytes"),
        ("net_arch: " + "[" * 100_000, "nested deeper than the limit"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(64)),
            "aliases expanded",
        ),
    ],
    ids=["size", "nesting", "aliases"],
)
def test_a_job_file_past_a_limit_is_refused(daemon, text, limit):
    code, message = refusal(daemon.call, "Submit", job_yaml=text)
    assert code == "INVALID_ARGUMENT" and limit in message
