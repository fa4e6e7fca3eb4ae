"""Whole Atari jobs. tests/reference/test_atari.py has the preprocessing itself."""

import re
import shutil
import subprocess
import sys

import ale_py
import fastrl
import gymnasium
import pytest
import yaml
from bridge_rig import refusal
from client_process import job_flags

OPTIONS = {
    "noop_max": 30,
    "frame_skip": 8,
    "screen_size": 12,
    "terminal_on_life_loss": True,
    "clip_reward": True,
    "action_repeat_probability": 0.25,
}
JOB = {
    "algo": "ppo",
    "env": "gym:AsterixNoFrameskip-v4",  # three lives, and 50 points at a time
    "preset": "atari",
    "atari_wrapper": OPTIONS,
    "cnn_arch": [[4, 4, 4]],
    "features_dim": 8,
    "n_envs": 2,
    "n_steps": 100,
    "n_epochs": 1,
    "batch_size": 200,
    "learning_rate": 1e-3,
    "clip_range": 0.2,
    "steps": 600,
    "eval_episodes": 1,
    "threads": 1,
}


@pytest.fixture
def local(client):
    client.env["FASTRL_PYTHON"] = sys.executable
    return client


def test_a_job_reports_whole_games_and_gives_the_same_bits_when_resumed_or_remote(
    local, daemon, actors, bin_dir
):
    trained = local.json("train", *job_flags(JOB | {"actors": 2}), "--out", "straight")
    policy = (local.cwd / "straight/policy.safetensors").read_bytes()
    assert trained["recent_return"] >= 50 and trained["eval_return_mean"] % 50 == 0
    assert 2 <= trained["episodes"] <= 6  # of about 17 lives

    shutil.copy(local.cwd / "straight/policy.safetensors", local.cwd / "alone.safetensors")
    scored = local.json("eval", "alone.safetensors", "--episodes", "1")
    assert scored["eval_return_mean"] == trained["eval_return_mean"]

    quiet = JOB | {"eval_episodes": 0}
    local.json("train", *job_flags(quiet | {"actors": 1, "steps": 200}), "--out", "resumed")
    local.json("train", *job_flags(quiet | {"actors": 1}), "--out", "resumed")
    assert (local.cwd / "resumed/policy.safetensors").read_bytes() == policy

    actor = {"program": bin_dir / "fastrl-actor", "FASTRL_PYTHON": sys.executable}
    actors.start(daemon.address, "--env", JOB["env"], **actor)
    remote = daemon.train(quiet | {"actors": 0})
    assert fastrl.load(remote.run_dir)._data == policy


def test_an_evaluation_plays_every_life(tmp_path):
    gymnasium.register_envs(ale_py)
    settings = JOB | {
        "atari_wrapper": OPTIONS | {"noop_max": 0, "action_repeat_probability": 0},
        "frame_stack": 1,
    }
    run = fastrl.train(**settings | {"env": "AsterixNoFrameskip-v4", "steps": 8, "n_steps": 4}, out=tmp_path)
    policy = fastrl.load(run)
    assert policy.env == JOB["env"] and policy.atari_wrapper == settings["atari_wrapper"]

    env, score, lives = policy.preprocess(gymnasium.make("AsterixNoFrameskip-v4")), 0, 0
    while lives == 0 or env.goes_on:
        (frame, _), ended, lives = env.reset(), False, lives + 1
        while not ended:
            frame, points, ended, _, _ = env.step(policy.predict(frame))
            score += points
    assert lives == 3 and run.eval_return_mean == score > 0
    with pytest.raises(fastrl.InputError, match=r"frames come from policy\.preprocess"):
        policy.predict(env.unwrapped.reset()[0])


@pytest.mark.parametrize(
    ("env", "kwargs", "expected"),
    [
        ("gym:CartPole-v1", {}, "atari_wrapper needs a bare game of ale-py"),
        ("gym:ALE/Pong-v5", {"frameskip": 2}, "set atari_wrapper.frame_skip instead"),
        ("gym:ALE/Pong-v5", {"obs_type": "ram"}, "leave out `obs_type`"),
        ("gym:ALE/Pong-v5", {"continuous": True}, "leave out `continuous`"),
        ("gym:ALE/Pongg-v5", {}, "Did you mean: `Pong`"),
        ("CartPole-v1", {}, "atari_wrapper needs a game"),
    ],
)
def test_what_the_wrapper_cannot_play_is_refused(drive, env, kwargs, expected):
    assert expected in refusal(lambda: drive(env, kwargs, atari_wrapper=OPTIONS))


def test_without_ale_py_the_message_says_how_to_get_it(local):
    (local.cwd / "sitecustomize.py").write_text("import sys\nsys.modules['ale_py'] = None")
    local.env["PYTHONPATH"] = str(local.cwd)
    assert f"{sys.executable} -m pip install ale-py" in local.refusal("check", *job_flags(JOB))


def test_the_example_resolves_and_the_page_has_its_defaults(source_dir, build_dir):
    command = [build_dir / "tests/formats_driver", "job", source_dir / "examples/atari/breakout.yaml"]
    resolved = yaml.safe_load(subprocess.check_output(command, text=True).splitlines()[0])
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|", (source_dir / "docs/atari.md").read_text(), re.MULTILINE)
    documented = {name: yaml.safe_load(value) for name, value in rows if name in OPTIONS}
    assert resolved["atari_wrapper"] == documented | {"action_repeat_probability": 0}
