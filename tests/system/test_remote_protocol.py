"""Each side of Actors.Serve against a stock gRPC peer that is wrong in some way, or very numerous."""

import queue
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from daemon_process import DEADLINE_SECONDS, SMALL_PPO, policy_bytes, refusal, wait_until
from remote_actors import PlayedActor, describe, succeeded

ONE_REMOTE = SMALL_PPO | {"actors": 0, "remote_actors": 1, "eval_episodes": 0}
HOPPER = ONE_REMOTE | {"env": "Hopper-v5", "steps": 128}


@pytest.mark.sanitized
def test_an_actor_that_differs_is_refused_before_it_gets_a_lease(api, daemon, actors, probe_actor):
    job = daemon.submit(HOPPER | {"frame_stack": 2})
    wait_until(lambda: "waiting for a remote actor" in daemon.log(job))
    code, reason = refusal(next, PlayedActor(api, daemon.channel, protocol_version=2))
    assert code == "FAILED_PRECONDITION" and "protocol version 2 and the daemon 1" in reason
    assert reason in daemon.log(job)

    right = describe(api, probe_actor, "Hopper-v5")
    box = {"low": [-1] * 3, "high": [1] * 3}
    differences = [
        ({"simulator_version": "2.2.2"}, f"mujoco version 2.2.2 and the job has {right.simulator_version}"),
        ({"simulator": "bullet"}, 'simulator is "bullet"'),
        ({"model_hash": 1}, "hash 0000000000000001"),
        ({"spaces": {"observation_size": 22, "box": box}}, "observations have size 22 and the job's 11"),
        ({"spaces": {"observation_size": 11, "box": box | {"high": [1, 1, 2]}}}, "action 2 spans [-1, 2]"),
        ({"spaces": {"observation_size": 11, "discrete": {"count": 3}}}, "actions are discrete"),
        ({"spaces": None}, "an observation must hold"),
    ]
    for fields, expected in differences:
        description = {field.name: value for field, value in right.ListFields()} | fields
        code, reason = refusal(
            next, PlayedActor(api, daemon.channel, job_id=job.id).answer_offer(description)
        )
        assert code == "INVALID_ARGUMENT" and expected in reason and expected in daemon.log(job)

    actors.start(daemon.address)
    assert succeeded(daemon, job).actor_restarts == 0


def test_a_refused_actor_says_why_and_serves_other_jobs(daemon, actors, bin_dir):
    job = daemon.submit(ONE_REMOTE | {"env": "OffsetBox"})
    actor = actors.start(daemon.address, program=bin_dir / "fastrl-actor")
    actor.wait_for(
        f'job {job.id} refused this actor: the actor cannot open OffsetBox: unknown env "OffsetBox"'
    )
    daemon.train(ONE_REMOTE)
    assert daemon.log(job).count("was refused") == 1 and daemon.state(daemon.get(job)) == "RUNNING"

    for flags, reason in [
        (["--job", "77"], "77"),
        (["--job", job.id, "--env", "CartPole-v1"], "runs OffsetBox, and this actor only CartPole-v1"),
        (["--env", "plugin:/lib/x.so"], "cannot read the plug-in /lib/x.so"),
        (["--env", "Tetris-v5"], "unknown env"),
    ]:
        actor = actors.start(daemon.address, *flags)
        assert actor.status() == 2 and reason in actor.said()


def test_a_model_must_be_the_same_however_it_was_saved(daemon, actors, build_dir, tmp_path):
    model = shutil.copytree(build_dir / "share/fastrl/models", tmp_path / "models") / "hopper.xml"
    text = model.read_bytes()
    job = daemon.submit(HOPPER)

    def serve(content):
        model.write_bytes(content)
        actor = actors.start(daemon.address, "--job", job.id, FASTRL_MODELS_DIR=str(model.parent))
        return actor.status(), actor.said()

    status, said = serve(text.replace(b'gear="200.0"', b'gear="201.0"'))
    assert status == 2 and "check FASTRL_MODELS_DIR" in said
    assert serve(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n")[0] == 0
    assert policy_bytes(succeeded(daemon, job)) == policy_bytes(
        daemon.train(SMALL_PPO | HOPPER | {"actors": 1, "remote_actors": 0})
    )


@pytest.mark.sanitized
def test_an_actors_own_trouble_never_fails_the_job(api, daemon, actors, probe_actor):
    job = daemon.submit(ONE_REMOTE)
    description = describe(api, probe_actor, "CartPole-v1")
    troubles = [
        ({"failure": {"kind": api.types.ERROR_KIND_EXHAUSTED, "message": "out of memory"}}, "out of memory"),
        ({"chunk": {"round": 5}}, "round 5"),
        ({"chunk": {}, "lease": 2**32 - 1}, "does not hold lease 4294967295"),
        ({"hello": {}}, "nothing had asked for"),
    ] * 3
    for count, (message, cause) in enumerate(troubles, 1):
        actor = PlayedActor(api, daemon.channel, job_id=job.id).answer_offer(description)
        actor.next("order")
        actor.send(**message)
        assert cause in refusal(list, actor)[1]
        assert cause in daemon.get(job).last_restart_cause and daemon.get(job).actor_restarts == count
    actors.start(daemon.address)
    succeeded(daemon, job)


def test_an_actor_with_too_little_memory_for_its_slots_leaves_them_to_another(daemon, actors):
    job = daemon.submit(HOPPER | {"n_envs": 256, "n_steps": 2})
    small = actors.start(daemon.address, "--job", job.id, launcher=["prlimit", f"--as={1 << 30}"])
    assert small.status() == 2 and "serving job" in small.said() and "memory" in small.said()
    assert "cannot serve the job" in daemon.get(job).last_restart_cause
    actors.start(daemon.address)
    succeeded(daemon, job)


def test_the_most_actors_share_a_job_and_go_down_together(api, daemon, actors, probe_actor):
    options = [("grpc.use_local_subchannel_pool", 1)]
    channels = [grpc.insecure_channel(daemon.address, options) for _ in range(2)]
    job = daemon.submit(
        ONE_REMOTE | {"n_envs": 256, "remote_actors": 256, "n_steps": 2, "actor_timeout": 1000}
    )
    description = describe(api, probe_actor, "CartPole-v1")
    crew = [PlayedActor(api, channels[i % 2]) for i in range(256)]
    for actor in crew:
        actor.answer_offer(description)
    wait_until(lambda: "making 256 for 256" in daemon.log(job))

    for channel in channels:
        channel.close()
    wait_until(lambda: daemon.get(job).actor_restarts == 256)
    actors.start(daemon.address)
    succeeded(daemon, job)


def test_the_lobby_has_a_limit(api, daemon):
    channels = [
        grpc.insecure_channel(daemon.address, [("grpc.use_local_subchannel_pool", 1)]) for _ in range(6)
    ]
    waiting = [PlayedActor(api, channels[i % 6]) for i in range(768)]
    assert all(next(actor.call).HasField("keep_alive") for actor in waiting)
    code, reason = refusal(next, PlayedActor(api, daemon.channel))
    assert code == "RESOURCE_EXHAUSTED" and "768 remote actors" in reason

    waiting[0].send(leave={})
    assert list(waiting[0]) == []
    assert next(PlayedActor(api, daemon.channel).call).HasField("keep_alive")
    for channel in channels:
        channel.close()


@pytest.fixture
def played_daemon(api, short_dir):
    """A server that gives each stream the next of `scripts`, and puts what is not a heartbeat in `heard`."""
    played = SimpleNamespace(
        address=f"unix:{short_dir}/played.sock", scripts=queue.Queue(), heard=queue.Queue()
    )

    def serve(requests, context):
        for step in played.scripts.get(timeout=DEADLINE_SECONDS):
            if isinstance(step, tuple):
                context.abort(*step)
            yield api.actors.DaemonMessage(**step)
        for message in requests:
            if not message.HasField("heartbeat"):
                played.heard.put(message)

    server = grpc.server(ThreadPoolExecutor(4))
    api.actors_grpc.add_ActorsServicer_to_server(SimpleNamespace(Serve=serve), server)
    server.add_insecure_port(played.address)
    server.start()
    yield played
    server.stop(0).wait()


OFFER = {"offer": {"job_id": "1", "env": "CartPole-v1"}}


@pytest.mark.sanitized
def test_an_actor_checks_what_the_daemon_sends(played_daemon, actors, build_dir):
    cases = [
        ([{"offer": {"job_id": "1", "env": "python:os:system"}}], "had not asked for"),
        (
            [{"offer": {"job_id": "1", "env": f"plugin:{build_dir}/tests/libprobe-plugin.so"}}],
            "had not asked for",
        ),
        ([{"offer": {"job_id": "1", "env": "Tetris-v5"}}], "unknown env"),
        ([OFFER, OFFER], "had not asked for"),
        ([{"assignment": {"env": "CartPole-v1"}}], "had not offered"),
        (
            [OFFER, {"assignment": {"env": "CartPole-v1", "device": "cpu", "policy": b"junk"}}],
            "not a safetensors file",
        ),
        ([OFFER, {"order": {"steps": 1}, "lease": 3}], "before the assignment"),
    ]
    for script, expected in cases:
        played_daemon.scripts.put(script)
        actor = actors.start(played_daemon.address)
        complaint = ""
        while not complaint:
            message = played_daemon.heard.get(timeout=DEADLINE_SECONDS)
            complaint = message.failure.message or message.description.error.message
        assert expected in complaint and actor.process.poll() is None
        actor.process.kill()


def test_a_pixel_travels_as_one_byte_and_a_stacked_frame_once(daemon, played_daemon, actors):
    slots, steps, frames, frame_bytes = 2, 12, 4, 3 * 10 * 12
    job = SMALL_PPO | {"env": "Bar", "frame_stack": frames, "steps": 64, "eval_episodes": 0}
    assignment = {"env": "Bar", "slots": slots, "max_order_steps": steps, "device": "cpu"}
    assignment |= {"policy": policy_bytes(daemon.train(job)), "heartbeat_seconds": 1}
    played_daemon.scripts.put(
        [{"offer": {"job_id": "1", "env": "Bar"}}, {"assignment": assignment}, {"order": {"steps": steps}}]
    )
    actors.start(played_daemon.address)
    _, _, answer = (played_daemon.heard.get(timeout=DEADLINE_SECONDS) for _ in range(3))

    # Whole stacks come only with the first observation, and after the tenth step, which ends the episode.
    assert list(answer.chunk.repeated_frames) == [step != 9 for step in range(steps) for _ in range(slots)]
    assert len(answer.chunk.observations) == slots * (2 * frames + steps - 1) * frame_bytes
    assert answer.ByteSize() < slots * (3 * frames + steps) * frame_bytes
    sent = np.frombuffer(answer.chunk.observations, np.uint8).reshape(-1, 3, 10, 12)
    last_stacks = np.frombuffer(answer.chunk.final_observations, np.uint8).reshape(slots, frames, 3, 10, 12)
    newest = sent[slots * frames :][: 9 * slots].reshape(9, slots, 3, 10, 12)
    assert (last_stacks[:, :-1] == newest[-3:].swapaxes(0, 1)).all()
    assert ((newest > 127).sum(axis=-1) == 3).all()  # the bar is three pixels wide


def test_an_actor_tries_again_unless_the_refusal_cannot_heal(played_daemon, actors):
    played_daemon.scripts.put([{"order": {}, "lease": 256}])
    played_daemon.scripts.put([(grpc.StatusCode.RESOURCE_EXHAUSTED, "no \x1b[2Jroom")])
    played_daemon.scripts.put([(grpc.StatusCode.FAILED_PRECONDITION, "protocol version 1 is too old")])
    actor = actors.start(played_daemon.address)
    assert actor.status() == 2
    assert actor.said().splitlines()[1:] == [
        "fastrl-actor: the daemon named lease 256, and a job has at most 256; trying again",
        "fastrl-actor: no ?[2Jroom; trying again",
        "fastrl-actor: protocol version 1 is too old",
    ]
