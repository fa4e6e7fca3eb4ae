"""Images on their way from the envs of probe_images.c to the learner."""

import json
from pathlib import Path

import pytest
from client_process import job_flags
from daemon_process import policy_bytes, refusal
from remote_actors import PlayedActor, describe, succeeded
from run_outcomes import outcome
from safetensors.numpy import load_file

SMALL = {"cnn_arch": [[4, 3, 2]], "net_arch": [8], "threads": 1, "eval_episodes": 2}
PPO = SMALL | {"algo": "ppo", "n_envs": 3, "n_steps": 16, "batch_size": 24, "n_epochs": 1, "steps": 192}
CNN = {"policy": "CnnPolicy", "features_dim": 8}
MULTI = {"policy": "MultiInputPolicy", "cnn_output_dim": 8}
SCREEN = CNN | {"env": "BarScreen", "cnn_arch": [[1, 8, 64]]}


@pytest.fixture
def on_probes(client, probe_actor):
    client.env["FASTRL_ACTOR"] = str(probe_actor)
    return client


def weights(job):
    tensors = load_file(Path(job.run_dir) / "policy.safetensors")
    return {name: tensor.tobytes() for name, tensor in tensors.items()}


@pytest.mark.parametrize(
    ("env", "settings"), [("Bar", CNN | {"frame_stack": 2}), ("BarBox", CNN), ("Bar", {"cnn_arch": None})]
)
def test_the_order_of_channels_changes_no_weight(daemon, env, settings):
    job = {name: value for name, value in (PPO | settings).items() if value is not None}
    first, last = (daemon.train(job | {"env": name}) for name in (env, f"{env}Last"))
    assert weights(first) == weights(last) != weights(daemon.train(job | {"env": env, "learning_rate": 0}))


@pytest.mark.sanitized
def test_stacks_arrive_whole_whoever_sends_them_in_whatever_rounds(daemon, actors):
    job = PPO | MULTI | {"env": "Bars", "frame_stack": 3, "action_repeat": 2}
    actors.start(daemon.address)
    ways = [{"actors": 3}, {"chunk_steps": 1}, {"actors": 0, "remote_actors": 2}]
    assert {policy_bytes(daemon.train(job | way)) for way in ways} == {policy_bytes(daemon.train(job))}


@pytest.mark.sanitized
def test_pixels_that_look_like_nan_pass_every_check_and_resume_to_the_same_bits(on_probes):
    def train(out, steps):
        job = PPO | CNN | {"env": "BarOnWhite", "frame_stack": 3, "steps": steps}
        on_probes.run("train", *job_flags(job), "--out", out)
        return outcome(on_probes.cwd / out)[0]["policy.safetensors"]

    assert train("stopped", 96) != train("straight", 192) == train("stopped", 192)
    assert "resumed from the checkpoint" in (on_probes.cwd / "stopped/log").read_text()


def test_frames_that_the_env_stacks_are_learnt_from_with_free_pacing(daemon):
    job = PPO | CNN | {"env": "BarStacked", "pacing": "free", "actors": 2, "gamma": 0, "steps": 6000}
    job |= {"n_epochs": 4, "learning_rate": 5e-3, "features_dim": 16, "eval_episodes": 20}
    assert daemon.train(job).evaluation.return_mean > 7  # chance earns 2.5


def test_a_rollout_too_large_for_a_message_is_cut_or_refused_with_advice(daemon):
    def check(job):
        return daemon.call("Check", job_yaml=json.dumps(SCREEN | job))

    assert "chunk_steps: 2048" in check({"algo": "ppo"}).resolved_yaml
    for job, advice in [
        ({"algo": "ppo", "policy_lag": 1}, "lower n_envs, or lower chunk_steps to 1024"),
        ({"algo": "dqn", "n_envs": 64, "buffer_size": 64}, "lower n_envs, or lower chunk_steps to 20"),
        ({"algo": "a2c", "n_envs": 64, "normalize": {"norm_obs": False}}, "or turn normalize off"),
        ({"algo": "a2c", "n_envs": 1024}, "256 MiB; lower n_envs"),
    ]:
        assert refusal(check, job)[1].endswith(advice)


def test_a_rollout_that_is_cut_gives_the_same_policy(daemon, api, probe_actor):
    job = PPO | SCREEN | {"n_envs": 1, "n_steps": 336, "steps": 336, "eval_episodes": 0}
    assert policy_bytes(daemon.train(job)) == policy_bytes(daemon.train(job | {"chunk_steps": 48}))

    daemon.submit(job | {"actors": 0, "remote_actors": 1})
    actor = PlayedActor(api, daemon.channel).answer_offer(describe(api, probe_actor, "BarScreen"))
    assert actor.next("assignment").assignment.max_order_steps == actor.next("order").order.steps == 168
    actor.call.cancel()


def test_an_actor_or_an_env_with_another_image_is_refused(daemon, api, probe_actor, actors, on_probes):
    job = daemon.submit(PPO | CNN | {"env": "Bar", "actors": 0, "remote_actors": 1})
    actor = PlayedActor(api, daemon.channel, job_id=job.id).answer_offer(
        describe(api, probe_actor, "BarLast")
    )
    difference = "10x12 with 3 channels last for the actor, and 10x12 with 3 channels first for the job"
    assert difference in refusal(next, actor)[1]

    actors.start(daemon.address)
    said = on_probes.refusal("eval", succeeded(daemon, job).run_dir, "--env", "CartPole-v1")
    assert "does not fit CartPole-v1" in said


def test_check_lists_the_images(on_probes):
    flags = job_flags(PPO | MULTI | {"env": "Bars", "frame_stack": 2})
    lines = [" ".join(line.split()) for line in on_probes.run("check", *flags)[0].splitlines()]
    assert "# observation 14 floats, and 864 bytes of images" in lines
    assert {"# image far 11x9 with 3 channels last", "# image near 9x15", "# 0-2 numbers 3 numbers"} < set(
        lines
    )

    observation = on_probes.json("check", *flags)["spaces"]["observation"]
    assert (observation["size"], observation["pixel_size"]) == (14 + 218, 218)
    far = {"frames": 1, "channels": 3, "height": 11, "width": 9, "channels_last": True}
    assert observation["parts"][0] == {"name": "far", "size": 297, "shape": [11, 9, 3], "image": far}
