"""fastrl-client render, judged by decoding its files."""

import re
import signal
import subprocess
import sys
import time

import av
import gymnasium
import numpy as np
import pytest
from daemon_process import DEADLINE_SECONDS
from fastrl._painters import Painter

BRIEF = ("--algo", "ppo", "--steps", "16", "--set", "n_steps=16", "--set", "batch_size=16")
BRIEF += ("--set", "eval_episodes=0", "--out", "run")

# A red ball that rolls away on a blue floor, whatever the policy does.
BALL = """<mujoco><option timestep="0.01" gravity="8 0 -10"/><worldbody>
<light directional="true" dir="0 0 -1"/><geom type="plane" size="1 1 1" rgba="0 0 1 1"/>
<camera name="above" pos="0.5 0 3"/>
<body pos="0 0 0.1"><freejoint name="ball"/><geom size="0.1" rgba="1 0 0 1"/></body></worldbody>
<actuator><motor joint="ball" gear="1e-6" ctrlrange="-1 1"/></actuator></mujoco>"""
BALL_TASK = """{version: 1, model: ball.xml, frame_skip: 5, max_episode_steps: 12,
observations: {position: qpos}, rewards: {far: "qpos[0]"}}"""

# Each step lights one more band of a picture of odd size. Only one action is ever allowed.
BANDS = """
import sys, time, gymnasium, numpy as np

class Bands(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space = gymnasium.spaces.Box(0, 9, (1,))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, fault=None):
        self.fault, self.steps = fault, 0

    def reset(self, seed=None, options=None):
        self.steps = 0
        return [0], {}

    def action_masks(self):
        return [False, False, True]

    def step(self, action):
        assert action == 2
        print("a step")
        self.steps += 1
        return [self.steps], 1, self.steps == 6 and self.fault != "endless", False, {}

    def render(self):
        assert self.render_mode == "rgb_array"
        if self.fault == "raise" and self.steps == 3:
            raise KeyError("no paint")
        picture = np.zeros((33, 97, 4))
        picture[:, : 16 * self.steps, 1] = 1
        return "text" if self.fault == "text" else picture
"""


@pytest.fixture
def client(client):
    client.env["FASTRL_PYTHON"] = sys.executable
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        client.env.pop(name, None)
    return client


def decode(path):
    """The frames, and when each is shown."""
    with av.open(str(path)) as video:
        frames = list(video.decode(video=0))
        return np.array([frame.to_ndarray(format="rgb24") for frame in frames], int), [f.time for f in frames]


def middle_of_red(frame):
    """As shares of the width and the height."""
    rows, columns = np.nonzero(frame[..., 0] > frame[..., 2] + 40)
    assert len(rows) > 8
    return np.array([(columns.mean() + 0.5) / frame.shape[1], (rows.mean() + 0.5) / frame.shape[0]])


@pytest.fixture
def ball(client):
    (client.cwd / "ball.xml").write_text(BALL)
    (client.cwd / "ball.yaml").write_text(BALL_TASK)
    client.run("train", "--env", "ball.yaml", *BRIEF)
    (client.cwd / "ball.xml").unlink()  # the run directory has it


@pytest.mark.usefixtures("ball")
@pytest.mark.parametrize(("choice", "renderer"), [("osmesa", "osmesa"), ("disable", "rays")])
def test_a_fixed_camera_sees_the_ball_where_physics_puts_it(client, choice, renderer):
    client.env["MUJOCO_GL"] = choice
    result = client.json("render", "run", "--out", "a.mp4", "--size", "160x120", "--camera", "above")
    frames, times = decode(client.cwd / "a.mp4")
    assert (result["renderer"], result["frames"], frames.shape) == (renderer, 13, (13, 120, 160, 3))
    assert times == pytest.approx(np.arange(13) * 0.05)
    # A rolling ball gains speed at 5/7 of the pull. The camera spans 45 degrees upwards.
    seen_width = 2 * 2.9 * np.tan(np.radians(22.5)) * 160 / 120
    for frame, seconds in zip(frames, times, strict=True):
        x = 0.5 * 8 * 5 / 7 * seconds**2
        assert middle_of_red(frame) == pytest.approx([0.5 + (x - 0.5) / seen_width, 0.5], abs=0.02)


@pytest.mark.usefixtures("ball")
def test_the_camera_follows_a_robot_past_the_floor_s_edge(client):
    result = client.json("render", "run", "--out", "a.GIF", "--size", "81x61", "--episodes", "2")
    frames, times = decode(client.cwd / "a.GIF")
    assert result["renderer"] in ("egl", "osmesa")
    assert frames.shape == (26, 61, 81, 3)
    assert times[-1] == pytest.approx(25 * 0.05)
    for frame in frames:
        assert middle_of_red(frame) == pytest.approx([0.5, 0.5], abs=0.06)
        assert (frame[-1, :, 2] > frame[-1, :, 0] + 40).all()
    assert client.json("eval", "run", "--episodes", "2").items() <= result.items()
    assert 'choose from "above"' in client.refusal("render", "run", "--out", "b.mp4", "--camera", "below")


@pytest.mark.parametrize(
    "env", ["Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
)
def test_a_classic_env_s_observation_gives_gymnasium_s_picture(env, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    theirs = gymnasium.make(env, render_mode="rgb_array")
    theirs.reset(seed=3)
    theirs.action_space.seed(3)
    for _ in range(6):
        action = theirs.action_space.sample()
        observation, *_ = theirs.step(action)
    ours = Painter(env).draw(observation.tolist(), np.ravel(action).tolist())
    assert (ours != theirs.render()).any(axis=2).sum() < 20


def test_a_classic_env_moves_and_a_gif_keeps_real_time(client):
    client.run("train", "--env", "CartPole-v1", *BRIEF)
    result = client.json("render", "run", "--out", "a.gif", "--max-steps", "8", "--size", "300x200")
    frames, times = decode(client.cwd / "a.gif")
    assert (result["renderer"], result["frames_per_second"]) == ("gymnasium", 25)
    assert times == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    assert (frames[0] != frames[-1]).any()
    assert 0.005 < (frames[-1].max(axis=2) < 50).mean() < 0.05  # the cart and its rail


@pytest.fixture
def bands(client):
    (client.cwd / "bands.py").write_text(BANDS)
    client.run(
        "train", "--env", "python:bands:Bands", *BRIEF, "--set", "action_repeat=4", "--set", "frame_stack=2"
    )


@pytest.mark.usefixtures("bands")
def test_a_python_env_is_seen_at_each_of_its_own_steps(client):
    result = client.json("render", "run", "--out", "a.mp4")
    frames, times = decode(client.cwd / "a.mp4")
    assert (result["eval_return_mean"], result["eval_length_mean"]) == (6, 2)
    assert frames.shape == (7, 34, 98, 3)
    assert times == pytest.approx(np.arange(7) / 5)
    assert [int((frame[16, 8::16, 1] > 200).sum()) for frame in frames] == list(range(7))


@pytest.mark.usefixtures("bands")
def test_a_failure_or_a_signal_keeps_the_older_file(client):
    folder = client.cwd / "videos"
    folder.mkdir()
    (folder / "a.mp4").write_text("older")
    words = ("render", "run", "--out", "videos/a.mp4", "--env-kwargs")
    _, said = client.run(*words, "{fault: raise}", status=1)
    assert re.search(r"bands.py.*in render.*KeyError: 'no paint'", said, re.DOTALL)
    assert "render() gave 'text'" in client.run(*words, "{fault: text}", status=2)[1]

    process = client.start(*words, "{fault: endless}", "--max-steps", "1000000000", stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + DEADLINE_SECONDS
    while len(list(folder.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait(DEADLINE_SECONDS) == -signal.SIGINT
    assert [path.read_text() for path in folder.iterdir()] == ["older"]


def test_mistakes_are_refused_with_what_to_do(client):
    client.run("train", "--env", "CartPole-v1", *BRIEF)
    for words, expected in [
        ("", "needs --out FILE.mp4"),
        ("--out a.avi", "needs --out FILE.mp4"),
        ("--out a.mp4 --size 640", "WIDTHxHEIGHT"),
        ("--out a.gif --size 99999x100", "from 16 to 4096"),
        ("--out a.mp4 --size 101x100", "try --size 102x100"),
        ("--out a.mp4 --camera top", "--camera is for task files"),
        ("--out a.mp4 --env Hoper-v5", "Hopper-v5"),
        (f"--out a.mp4 --env plugin:{client.program}", "a plug-in gives no pictures"),
    ]:
        assert expected in client.refusal("render", "run", *words.split())

    bare = client.cwd / "bare"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o755)
    client.env["FASTRL_PYTHON"] = str(bare)
    assert "-m pip install av numpy gymnasium pygame" in client.refusal("render", "run", "--out", "a.mp4")
    client.env["FASTRL_PYTHON"] = "/no/python"
    assert "cannot run the interpreter" in client.refusal("render", "run", "--out", "a.mp4")
    assert sorted(path.name for path in client.cwd.iterdir()) == ["bare", "run"]


def test_the_snippets_of_the_manual_run(client, source_dir, bin_dir, package_env):
    page = (source_dir / "docs/rendering.md").read_text()
    (_, shell), (_, python) = re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    env = package_env | client.env | {"PATH": f"{bin_dir}:{client.env['PATH']}", "MUJOCO_GL": "disable"}
    env["PYTHONPATH"] = package_env["PYTHONPATH"]
    subprocess.run(["bash", "-ec", shell], cwd=client.cwd, env=env, check=True)
    subprocess.run([sys.executable, "-c", python], cwd=client.cwd, env=env, check=True)
    for name, shape in (("hopper.mp4", (480, 640, 3)), ("hopper.gif", (240, 320, 3))):
        frames, _ = decode(client.cwd / name)
        assert frames.shape[1:] == shape
        assert (frames[0] != frames[-1]).any()
