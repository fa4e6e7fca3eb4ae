"""Envs and actors that fail, hang, die or lie."""

import os
import queue
import re
import shlex
import signal
import time

import pytest
from daemon_process import DEADLINE_SECONDS, ENDLESS, SMALL_PPO, is_alive, policy_bytes, refusal, wait_until


@pytest.mark.sanitized
def test_an_envs_error_fails_that_job_alone(daemon):
    bystander = daemon.submit(ENDLESS)
    job, kind = daemon.fail(SMALL_PPO | {"env": "Raises"})
    assert kind == "ENV_FAILED" and "the gripper fell off" in job.error.message
    assert job.actor_restarts == 0 and "the gripper fell off" in daemon.log(job)
    daemon.wait_for_steps(bystander, daemon.get(bystander).steps + 1)


@pytest.mark.sanitized
def test_an_env_that_always_crashes_is_restarted_a_bounded_number_of_times(daemon):
    job, kind = daemon.fail(SMALL_PPO | {"env": "Crashes"})
    assert (kind, job.actor_restarts) == ("UNAVAILABLE", 3)
    assert "actor 0 was killed by signal 6" in job.error.message
    assert daemon.children() == []


def test_an_env_that_crashes_now_and_then_only_loses_episodes(daemon):
    # Each process gets through three rounds of 16 steps, and dies in its fourth.
    settings = SMALL_PPO | {"env": "Crashes", "n_steps": 16, "batch_size": 16, "eval_episodes": 0}
    job = daemon.train(settings | {"steps": 10 * 16})
    assert (job.steps, job.actor_restarts) == (160, 3)
    assert job.last_restart_cause in daemon.log(job)

    job, _ = daemon.fail(settings | {"steps": 10**6})
    assert job.actor_restarts == 100 and "all its 100 restarts" in job.error.message


def test_heartbeats_do_not_hide_a_stuck_env(daemon):
    job = daemon.submit(SMALL_PPO | {"env": "Sleeps", "actor_timeout": 1})
    wait_until(lambda: "finished no env step for 1 s (actor_timeout)" in daemon.get(job).last_restart_cause)
    assert "asleep" in daemon.log(job)


def test_heartbeats_keep_a_slow_env_alive_through_a_long_round(daemon):
    # The one round takes over three seconds.
    job = daemon.train(SMALL_PPO | {"env": "Slow", "steps": 64, "actor_timeout": 2, "eval_episodes": 0})
    assert job.actor_restarts == 0
    assert job.time.env_seconds > 3 and job.time.limit == daemon.api.jobs.BOTTLENECK_ENV


@pytest.mark.parametrize(
    ("number", "timeout", "cause"),
    [
        pytest.param(signal.SIGKILL, 60, "killed by signal 9", marks=pytest.mark.sanitized),
        (signal.SIGSTOP, 2, "finished no env step"),
    ],
)
def test_a_lost_actor_is_replaced_and_the_job_goes_on(daemon, number, timeout, cause):
    settings = {"n_envs": 2, "actors": 2, "policy_lag": 1, "eval_every": 256, "actor_timeout": timeout}
    job = daemon.wait_for_steps(daemon.submit(ENDLESS | settings))
    victim = int(re.findall(r"actor 0 is process (\d+)", daemon.log(job))[-1])
    os.kill(victim, number)
    wait_until(lambda: daemon.get(job).actor_restarts > job.actor_restarts)
    job = daemon.wait_for_steps(job, daemon.get(job).steps + 1000)
    assert cause in job.last_restart_cause and victim not in daemon.children()

    job = daemon.call("Cancel", id=job.id)
    evaluated = [point.step for point in daemon.metrics(job, "eval/episodic_return")]
    assert evaluated == list(range(256, job.evaluation.step + 1, 256))


def test_a_suspended_daemon_does_not_blame_its_actors(daemon):
    job = daemon.wait_for_steps(daemon.submit(ENDLESS | {"actor_timeout": 1.5}))
    everyone = [daemon.process.pid, *daemon.children()]
    for pid in everyone:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(2)
    for pid in everyone:
        os.kill(pid, signal.SIGCONT)
    assert daemon.wait_for_steps(job, daemon.get(job).steps + 1000).actor_restarts == 0


@pytest.mark.sanitized
def test_an_actor_leaves_a_silent_daemon_but_not_one_that_has_no_work_for_it(start_daemon):
    # Its second actor is idle for longer than the timeout, while the first evaluates.
    patient = start_daemon("patient")
    settings = {"env": "Slow", "steps": 8, "n_steps": 4, "n_envs": 2, "actors": 2, "eval_episodes": 13}
    waiting = patient.submit(SMALL_PPO | settings | {"actor_timeout": 5})

    silent = start_daemon("silent")
    job = silent.wait_for_steps(silent.submit(ENDLESS | {"actor_timeout": 5}))
    (actor,) = silent.children()
    silent.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: not is_alive(actor))
    finally:
        silent.process.send_signal(signal.SIGCONT)
    assert silent.wait_for_steps(job, silent.get(job).steps + 1000).actor_restarts == 1
    assert "the daemon has been silent for 5 s" in silent.log(job)

    waiting = patient.wait(waiting)
    assert (patient.state(waiting), waiting.actor_restarts) == ("SUCCEEDED", 0)


def test_an_env_that_never_opens_is_refused_at_submit(daemon):
    code, message = refusal(daemon.submit, SMALL_PPO | {"env": "SleepsOnOpen", "actor_timeout": 1})
    assert code == "ABORTED" and "did not open within 5 s" in message
    assert daemon.children() == []


@pytest.mark.sanitized
def test_a_crashed_or_abandoned_submission_leaves_nothing(daemon):
    code, message = refusal(daemon.submit, SMALL_PPO | {"env": "CrashesOnOpen"})
    assert code == "ABORTED" and "signal 6" in message and "no licence for the simulator" in message

    request = daemon.api.jobs.SubmitRequest(job_yaml="{algo: ppo, env: SleepsOnOpen, actor_timeout: 1000}")
    abandoned = daemon.jobs.Submit.future(request)
    wait_until(daemon.children)
    abandoned.cancel()
    wait_until(lambda: daemon.children() == [])
    assert not daemon.call("List").jobs


@pytest.mark.sanitized
def test_an_envs_prints_go_to_the_log_up_to_a_limit(daemon):
    settings = SMALL_PPO | {"steps": 8192, "n_epochs": 1}
    log = daemon.log(daemon.train(settings | {"env": "Prints"}))
    assert "actor 0 printed: hello from the env" in log and "\x1b" not in log
    assert "further output is left out" in log and len(log) < 1.2 * 2**20


def test_cancelling_does_not_wait_for_a_stuck_env(daemon):
    job = daemon.submit(SMALL_PPO | {"env": "Sleeps", "actor_timeout": 1000})
    wait_until(lambda: "asleep" in daemon.log(job))
    assert daemon.state(daemon.call("Cancel", id=job.id)) == "CANCELLED"
    assert policy_bytes(job) and daemon.children() == []


@pytest.fixture
def unserved(start_daemon, probe_actor, short_dir):
    """A daemon whose actors describe envs but never connect, so that a test can take their place."""
    script = short_dir / "silent-actor"
    describe = f'exec {shlex.quote(str(probe_actor))} "$@"'
    script.write_text(f'#!/bin/sh\ncase "$*" in *--describe*) {describe};; *) exec sleep 600;; esac\n')
    script.chmod(0o755)
    return start_daemon(actor=script)


def test_an_actor_that_never_connects(unserved):
    job, kind = unserved.fail(SMALL_PPO | {"actor_timeout": 0.2})
    assert kind == "UNAVAILABLE" and "did not connect within 0.2 s" in job.error.message
    assert unserved.children() == []


def join(daemon, job, ticket, version=1):
    """Opens an actor's stream. Gives a queue to send on, and the daemon's requests."""
    actors = daemon.api.actors
    outbox = queue.SimpleQueue()
    outbox.put(
        actors.ActorMessage(hello=actors.Hello(protocol_version=version, job_id=job.id, ticket=ticket))
    )
    stub = daemon.api.actors_grpc.ActorsStub(daemon.channel)
    inbox = stub.Serve(iter(outbox.get, None), timeout=DEADLINE_SECONDS)
    inbox.add_callback(lambda: outbox.put(None))
    return outbox, (message for message in inbox if not message.HasField("keep_alive"))


@pytest.mark.sanitized
def test_what_an_actor_sends_is_checked_before_the_trainer_sees_it(api, unserved):
    job = unserved.submit(SMALL_PPO | {"actor_timeout": 1000})
    wait_until(unserved.children)
    code, message = refusal(next, join(unserved, job, 1, version=2)[1])
    assert code == "FAILED_PRECONDITION" and "protocol version 2" in message

    zeros = {"observations": 65 * 16, "actions": 64 * 4, "log_probs": 64 * 4, "rewards": 64 * 4, "flags": 64}
    good = {"slots": 1, "steps": 64, "restarted": True} | {name: bytes(size) for name, size in zeros.items()}
    lies = [
        ({"chunk": good | {"rewards": b"1"}}, "rewards have 1 bytes instead of 256"),
        ({"chunk": good | {"round": 5}}, "round 5"),
        ({"evaluation": {"episodes": 10}}, "out of turn"),
    ]
    for incarnation, (lie, cause) in enumerate(lies):
        outbox, inbox = join(unserved, job, ticket=incarnation + 1)
        assert next(inbox).assignment.incarnation == incarnation
        assert next(inbox).order.round == 0
        outbox.put(api.actors.ActorMessage(**lie))
        assert list(inbox) == []
        wait_until(lambda restarts=incarnation + 1: unserved.get(job).actor_restarts == restarts)
        assert cause in unserved.get(job).last_restart_cause
    assert unserved.get(job).steps == 0

    outbox, inbox = join(unserved, job, ticket=4)
    assert next(inbox).HasField("assignment") and next(inbox).order.round == 0
    outbox.put(api.actors.ActorMessage(chunk=good))
    assert next(inbox).order.round == 1
    outbox.put(api.actors.ActorMessage(chunk=good | {"round": 1, "rewards": b"\xff" * 256}))
    job = unserved.wait(job)
    assert (job.steps, job.error.kind) == (64, api.types.ERROR_KIND_ENV_FAILED)
