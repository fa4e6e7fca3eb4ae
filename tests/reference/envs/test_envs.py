"""The built-in envs against Gymnasium's, from the same state and with the same actions."""

import ctypes
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

CLASSIC = ["Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
MUJOCO = [
    f"{task}-v5"
    for task in "Ant HalfCheetah Hopper Humanoid HumanoidStandup InvertedDoublePendulum InvertedPendulum "
    "Pusher Reacher Swimmer Walker2d".split()
]
ENVS = CLASSIC + MUJOCO
TERMINATED, TRUNCATED = 1, 2
BOX, DISCRETE = 0, 1
MAX_ACTION_SIZE = 1024
Floats = np.ctypeslib.ndpointer(np.float32)


class Spaces(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int) for name in ["observation_size", "kind", "size", "count", "start"]),
        *((name, ctypes.c_float * MAX_ACTION_SIZE) for name in ["low", "high"]),
    ]


@pytest.fixture(scope="module")
def bridge(build_dir):
    library = ctypes.CDLL(build_dir / "tests/reference/envs/libfrl_env_bridge.so")
    handle = ctypes.c_void_p
    for name, result, arguments in [
        ("open", handle, [ctypes.c_char_p]),
        ("close", None, [handle]),
        ("error", ctypes.c_char_p, []),
        ("listed", ctypes.c_char_p, [ctypes.c_size_t]),
        ("spaces", ctypes.POINTER(Spaces), [handle]),
        ("save", ctypes.c_size_t, [handle, np.ctypeslib.ndpointer(np.float64), ctypes.c_size_t]),
        ("reset", ctypes.c_bool, [handle, Floats]),
        ("step", ctypes.c_int, [handle, Floats, Floats, Floats]),
    ]:
        function = getattr(library, f"frl_env_bridge_{name}")
        function.restype, function.argtypes = result, arguments
        setattr(library, name, function)
    return library


class BuiltIn:
    def __init__(self, bridge, env_id):
        self.bridge = bridge
        self.handle = bridge.open(env_id.encode())
        assert self.handle, bridge.error()
        self.spaces = bridge.spaces(self.handle).contents

    def close(self):
        self.bridge.close(self.handle)

    def reset(self):
        observation = np.zeros(self.spaces.observation_size, np.float32)
        assert self.bridge.reset(self.handle, observation), self.bridge.error()
        return observation

    def step(self, action):
        observation, reward = np.zeros(self.spaces.observation_size, np.float32), np.zeros(1, np.float32)
        flags = self.bridge.step(self.handle, np.array(action, np.float32, ndmin=1), observation, reward)
        assert flags >= 0, self.bridge.error()
        return observation, reward[0], flags

    def state(self):
        state = np.zeros(4096)
        assert self.bridge.save(self.handle, state, state.nbytes)
        return state


@pytest.fixture
def pair(bridge, build_dir, monkeypatch, env_id):
    monkeypatch.setenv("FASTRL_MODELS_DIR", str(build_dir / "share/fastrl/models"))
    with closing(BuiltIn(bridge, env_id)) as ours, closing(gym.make(env_id)) as theirs:
        theirs.reset(seed=0)
        theirs.action_space.seed(0)
        yield ours, theirs


def reset_alike(ours, theirs):
    """Starts an episode in both, from the state that the built-in env drew."""
    observation = ours.reset()
    theirs.reset()
    state, inner = ours.state(), theirs.unwrapped
    if hasattr(inner, "model"):
        inner.set_state(*np.split(state[1 : 1 + inner.model.nq + inner.model.nv], [inner.model.nq]))
    else:
        inner.state = state[: len(inner.state)]
    expected = getattr(inner, "_get_obs", getattr(inner, "_get_ob", lambda: inner.state))()
    np.testing.assert_array_equal(observation, expected.astype(np.float32))
    return observation


def play_alike(ours, theirs, policy):
    """Compares a whole episode, with no correction on the way. Gives the last flags and observation."""
    observation, flags = reset_alike(ours, theirs), 0
    while not flags:
        action = policy(observation)
        observation, reward, flags = ours.step(action)
        expected, expected_reward, terminated, truncated, _ = theirs.step(action)
        np.testing.assert_allclose(observation, expected, rtol=1e-6, atol=1e-7)
        assert reward == pytest.approx(expected_reward, rel=1e-6, abs=1e-6)
        assert flags == TERMINATED * terminated + TRUNCATED * truncated
    return flags, observation


def test_every_built_in_env_is_compared(bridge):
    assert [bridge.listed(i) for i in range(len(ENVS) + 1)] == [*(name.encode() for name in ENVS), None]


@pytest.mark.parametrize("env_id", ENVS)
def test_spaces(pair):
    ours, theirs = pair
    spaces, actions = ours.spaces, theirs.action_space
    assert (spaces.observation_size,) == theirs.observation_space.shape
    if isinstance(actions, gym.spaces.Discrete):
        assert (spaces.kind, spaces.size, spaces.count, spaces.start) == (
            DISCRETE,
            1,
            actions.n,
            actions.start,
        )
    else:
        assert (spaces.kind, spaces.size) == (BOX, *actions.shape)
        assert spaces.low[: spaces.size] == list(actions.low)
        assert spaces.high[: spaces.size] == list(actions.high)


@pytest.mark.parametrize("env_id", ENVS)
def test_random_episodes(pair):
    ours, theirs = pair
    for _ in range(3):
        assert play_alike(ours, theirs, lambda _: theirs.action_space.sample())[0] in (TERMINATED, TRUNCATED)


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "HalfCheetah-v5"])
def test_actions_beyond_the_bounds(pair):
    ours, theirs = pair
    assert play_alike(ours, theirs, lambda _: 3 * theirs.action_space.sample())[0] == TRUNCATED


@pytest.mark.parametrize("env_id", ["Pendulum-v1"])
def test_pendulum_at_its_top_speeds(pair):
    speeds = []

    def spin_up(observation):
        speeds.append(observation[2])
        return 2 * np.sign(observation[2:])

    for _ in range(8):
        play_alike(*pair, spin_up)
    assert (min(speeds), max(speeds)) == (-8, 8)


@pytest.mark.parametrize("env_id", ["CartPole-v1"])
def test_each_way_that_cartpole_ends(pair):
    def balance(weights, lean=0):
        return lambda observation: int(observation @ weights > lean)

    assert play_alike(*pair, balance([0.1, 0.5, 10, 2]))[0] == TRUNCATED
    for lean in (-0.5, 0.5):
        flags, observation = play_alike(*pair, balance([0, 0, 10, 2], lean))
        assert flags == TERMINATED and observation[0] * np.sign(lean) > 2.4
    for push in (0, 1):
        flags, observation = play_alike(*pair, lambda _, push=push: push)
        assert flags == TERMINATED and abs(observation[2]) > np.radians(12)


@pytest.mark.parametrize("env_id", ENVS)
def test_reset_distribution(pair):
    """A two-sample Kolmogorov-Smirnov test of each coordinate, and no correlation that Gymnasium lacks."""
    ours, theirs = pair
    draws = 4000
    mine = np.array([ours.reset() for _ in range(draws)])
    expected = np.array([theirs.reset()[0] for _ in range(draws)])
    for a, b in zip(np.sort(mine.T), np.sort(expected.T), strict=True):
        both = np.concatenate([a, b])
        distance = np.abs(np.searchsorted(a, both) - np.searchsorted(b, both)).max() / draws
        assert distance < 2.3 * np.sqrt(2 / draws)  # p = 5e-5
    np.testing.assert_allclose(mine.std(axis=0), expected.std(axis=0), rtol=0.06)
    np.testing.assert_allclose(np.corrcoef(mine.T), np.corrcoef(expected.T), atol=0.1)
