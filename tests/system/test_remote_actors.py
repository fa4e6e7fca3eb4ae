"""Actors that connect by themselves: sharing, handing over, waiting and leaving."""

import os
import signal
import time

import pytest
from daemon_process import SMALL_PPO, policy_bytes, wait_until
from remote_actors import BRAKED, REMOTE, succeeded, wait_for_progress

ONE_REMOTE = SMALL_PPO | {"actors": 0, "remote_actors": 1}


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"steps": 8192, "eval_every": 512, "eval_episodes": 1}, marks=pytest.mark.sanitized),
        {"steps": 8192, "policy_lag": 2, "frame_stack": 2, "normalize": True, "checkpoint_every": 384},
    ],
)
def test_hand_overs_leave_the_policy_of_a_local_run(daemon, actors, settings):
    job = daemon.submit(BRAKED | settings | {"actors": 1, "remote_actors": 3})
    crew = []
    for _ in range(3):
        crew.append(actors.start(daemon.address).wait_for("serving job"))
        wait_for_progress(daemon, job, 128)
    assert daemon.get(job).connected_actors == 4
    for actor, how in zip(crew, [signal.SIGTERM, signal.SIGINT, signal.SIGTERM], strict=True):
        assert actor.stop(how) == 0 and "has left" in actor.said()

    # With nobody there, the daemon keeps the slots' state.
    assert daemon.state(daemon.get(job)) == "RUNNING"
    actors.release_brake()
    last = actors.start(daemon.address, "--job", job.id)
    job = succeeded(daemon, job)
    assert (last.status(), job.actor_restarts) == (0, 0)
    local = daemon.train(BRAKED | settings)
    assert [policy_bytes(job, name) for name in ("policy", "best")] == [
        policy_bytes(local, name) for name in ("policy", "best")
    ]


def test_an_actor_serves_one_job_after_another_and_only_its_env(daemon, actors):
    picky = actors.start(daemon.address, "--env", "Hopper-v5").wait_for("waiting")
    other = daemon.submit(ONE_REMOTE)
    hopper = daemon.train(ONE_REMOTE | {"env": "Hopper-v5", "eval_episodes": 1})
    assert policy_bytes(hopper) == policy_bytes(daemon.train(SMALL_PPO | {"env": "Hopper-v5"}))
    assert daemon.get(other).steps == 0 and "waiting for a remote actor" in daemon.log(other)
    assert picky.stop() == 0

    willing = actors.start(daemon.address)
    succeeded(daemon, other)
    daemon.train(ONE_REMOTE | {"env": "Pendulum-v1"})
    assert willing.said().count("serving job") == 2 and willing.said().count("connected to") == 1


def test_a_job_with_no_actor_gets_one_before_an_older_job_gets_more(daemon, actors):
    def crews():
        return [daemon.get(job).connected_actors for job in jobs]

    jobs = [daemon.submit(BRAKED | REMOTE) for _ in range(2)]
    for expected in ([1, 0], [1, 1], [2, 1]):
        actors.start(daemon.address).wait_for("serving job")
        assert crews() == expected

    # It even takes one from a job that can spare it, and gives it back.
    jobs.append(daemon.submit(BRAKED | REMOTE))
    wait_until(lambda: crews() == [1, 1, 1])
    daemon.call("Cancel", id=jobs[2].id)
    wait_until(lambda: crews() == [2, 1, 0])
    assert [daemon.get(job).actor_restarts for job in jobs] == [0, 0, 0]


def test_one_actor_holds_the_most_leases_that_a_job_may_have(daemon, actors):
    settings = SMALL_PPO | {"n_envs": 256, "n_steps": 2, "steps": 20 * 512, "policy_lag": 8, "n_epochs": 1}
    actors.start(daemon.address)
    remote = daemon.train(settings | {"actors": 0, "remote_actors": 256})
    assert remote.actor_restarts == 0 and policy_bytes(remote) == policy_bytes(daemon.train(settings))


def test_one_actor_takes_more_weights_than_a_call_may_queue(daemon, actors):
    large = {"algo": "dqn", "env": "CartPole-v1", "net_arch": [1536, 1536], "n_envs": 64, "steps": 64}
    job = daemon.submit(
        large
        | {"actors": 0, "remote_actors": 64, "eval_episodes": 0, "final_checkpoint": False, "train_freq": 1}
    )
    actors.start(daemon.address)
    assert succeeded(daemon, job).actor_restarts == 0


@pytest.mark.parametrize("policy_lag", [0, 1])
def test_a_pause_after_an_actor_has_left_with_no_heir_changes_no_bit(daemon, actors, policy_lag):
    settings = BRAKED | {"steps": 2048, "eval_episodes": 0, "policy_lag": policy_lag}
    job = daemon.submit(settings | {"actors": 1, "remote_actors": 1})
    first = actors.start(daemon.address)
    daemon.wait_for_steps(job, 256)
    assert first.stop() == 0
    time.sleep(0.3)  # in which the other lease could run ahead
    daemon.call("Pause", id=job.id)
    daemon.call("Resume", id=job.id)
    actors.release_brake()
    actors.start(daemon.address)
    job = succeeded(daemon, job)
    assert job.actor_restarts == 0
    assert policy_bytes(job) == policy_bytes(daemon.train(settings))


def test_actors_outlast_the_daemon_and_a_pause(start_daemon, actors):
    daemon = start_daemon()
    job = daemon.submit(BRAKED | REMOTE | {"steps": 4096})
    bound = actors.start(daemon.address, "--job", job.id).wait_for("serving job")
    idle = actors.start(daemon.address, "--env", "CartPole-v1").wait_for("waiting")
    wait_for_progress(daemon, job)
    assert daemon.state(daemon.call("Pause", id=job.id)) == "PAUSED"
    bound.wait_for("has let this actor go")
    daemon.call("Resume", id=job.id)
    wait_for_progress(daemon, job)

    assert daemon.stop() == 0
    idle.wait_for("trying again")
    actors.release_brake()
    daemon = start_daemon()
    job = succeeded(daemon, job)
    assert bound.status() == 0 and f"job {job.id} has ended" in bound.said()
    assert policy_bytes(job) == policy_bytes(daemon.train(BRAKED | {"steps": 4096}))
    daemon.train(ONE_REMOTE)
    assert idle.stop() == 0

    # A latecomer has nothing to wait for.
    assert actors.start(daemon.address, "--job", job.id).status() == 0


@pytest.mark.sanitized
def test_an_envs_error_fails_the_job_and_not_the_actor(daemon, actors):
    actor = actors.start(daemon.address)
    job, kind = daemon.fail(ONE_REMOTE | {"env": "Raises"})
    assert kind == "ENV_FAILED" and "the gripper fell off" in job.error.message
    daemon.train(ONE_REMOTE)
    assert "the gripper fell off" in actor.said() and actor.stop() == 0


def test_an_env_that_kills_every_actor_ends_the_job(daemon, actors):
    job = daemon.submit(ONE_REMOTE | {"env": "Crashes"})
    for _ in range(9):
        assert actors.start(daemon.address).status() == -signal.SIGABRT
    job = daemon.wait(job)
    assert daemon.state(job) == "FAILED" and "with no progress" in job.error.message


def test_actors_that_die_after_some_progress_never_end_the_job(daemon, actors):
    # Each gets through three rounds of 16 steps.
    settings = {"env": "Crashes", "n_steps": 16, "batch_size": 16, "eval_episodes": 0, "steps": 34 * 16}
    job = daemon.submit(ONE_REMOTE | settings)
    while actors.start(daemon.address, "--job", job.id).status() != 0:
        assert len(actors.started) < 20
    assert succeeded(daemon, job).actor_restarts == 11


def test_an_actor_gets_out_of_a_stuck_env(daemon, actors):
    actor = actors.start(daemon.address)
    job = daemon.submit(ONE_REMOTE | {"env": "Sleeps", "actor_timeout": 0.5})
    wait_until(lambda: "finished no env step for 0.5 s" in daemon.get(job).last_restart_cause)
    daemon.call("Cancel", id=job.id)
    daemon.train(ONE_REMOTE)
    assert "an env is stuck; starting afresh" in actor.said() and actor.stop() == 0


def test_the_daemons_own_actors_outlast_a_signal_to_the_whole_group(daemon):
    job = daemon.wait_for_steps(daemon.submit(SMALL_PPO | {"env": "Slow", "n_steps": 2, "steps": 10**6}))
    for pid in daemon.children():
        os.kill(pid, signal.SIGTERM)
    assert wait_for_progress(daemon, job, 6).actor_restarts == 0


def test_a_child_that_is_signalled_before_it_can_ignore_that_is_started_again(
    start_daemon, probe_actor, short_dir
):
    script = short_dir / "actor"  # every second start dies, so both the describer and the actor do once
    script.write_text(
        f'#!/bin/sh\nrmdir "$0.dead" || {{ mkdir "$0.dead"; kill $$; }}\nexec "{probe_actor}" "$@"\n'
    )
    script.chmod(0o755)
    daemon = start_daemon(actor=script)
    job = daemon.train(SMALL_PPO)
    assert job.actor_restarts == 0 and "killed by signal 15" in daemon.log(job)
