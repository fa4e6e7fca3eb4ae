"""The built-in envs against Gymnasium's, from the same state and with the same actions."""

from contextlib import closing

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from built_in import TERMINATED, TRUNCATED, UNSTABLE, BuiltIn, load_bridge, motion_in, start_from

CLASSIC = ["Acrobot-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
FALLING = [
    "Ant-v5",
    "Hopper-v5",
    "Humanoid-v5",
    "InvertedDoublePendulum-v5",
    "InvertedPendulum-v5",
    "Walker2d-v5",
]
MUJOCO = sorted([*FALLING, "HalfCheetah-v5", "HumanoidStandup-v5", "Pusher-v5", "Reacher-v5", "Swimmer-v5"])
ENVS = CLASSIC + MUJOCO
BOX, DISCRETE = 0, 1


@pytest.fixture
def pair(build_dir, monkeypatch, env_id):
    with (
        closing(BuiltIn(build_dir, monkeypatch, env_id)) as ours,
        closing(gym.make(env_id, disable_env_checker=True)) as theirs,
    ):
        theirs.reset(seed=0)
        theirs.action_space.seed(0)
        yield ours, theirs


def step_alike(ours, theirs, action):
    (observation,), (reward,), (flags,) = ours.step([action])
    expected, expected_reward, terminated, truncated, _ = theirs.step(action)
    if flags & UNSTABLE:  # Gymnasium goes on regardless
        data = theirs.unwrapped.data
        assert data.warning.number.any() or not np.abs(data.qvel).max() < mujoco.mjMAXVAL
        return flags, observation
    assert (np.abs(observation - expected) <= 1e-7 + 1e-6 * np.abs(expected)).all(), (observation, expected)
    assert reward == pytest.approx(expected_reward, rel=1e-6, abs=1e-6)
    assert flags == TERMINATED * terminated + TRUNCATED * truncated
    return flags, observation


def play_alike(ours, theirs, policy):
    """Compares a whole episode, with no correction on the way. Gives the last flags and observation."""
    observation, flags = ours.reset(), 0
    theirs.reset()
    np.testing.assert_array_equal(observation, start_from(ours.state(), theirs.unwrapped))
    while not flags:
        flags, observation = step_alike(ours, theirs, policy(observation))
    assert not flags & UNSTABLE
    return flags, observation


def test_every_built_in_env_is_compared(build_dir):
    bridge = load_bridge(build_dir)
    assert [bridge.listed(i) for i in range(len(ENVS) + 1)] == [*(name.encode() for name in ENVS), None]


@pytest.mark.parametrize("env_id", ENVS)
def test_spaces_and_time_limit(pair):
    ours, theirs = pair
    assert ours.time_limit == theirs.spec.max_episode_steps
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
def test_random_episodes(pair, env_id):
    ours, theirs = pair
    episodes = 5 if env_id in FALLING else 2
    ends = {play_alike(ours, theirs, lambda _: theirs.action_space.sample())[0] for _ in range(episodes)}
    assert TERMINATED in ends if env_id in [*FALLING, "CartPole-v1"] else ends == {TRUNCATED}


@pytest.mark.parametrize(
    "env_id", ["MountainCarContinuous-v0", "Pendulum-v1", "Hopper-v5", "Humanoid-v5", "Reacher-v5"]
)
def test_actions_beyond_the_bounds(pair):
    ours, theirs = pair
    assert play_alike(ours, theirs, lambda _: 3 * theirs.action_space.sample())[0]


@pytest.mark.parametrize("env_id", MUJOCO)
def test_steps_from_wild_states(pair, env_id, monkeypatch, tmp_path):
    """Random actions never reach most limits of health, or the speeds and forces that are clipped."""
    monkeypatch.chdir(tmp_path)  # for Gymnasium's MUJOCO_LOG.TXT
    ours, theirs = pair
    inner, rng, ends = theirs.unwrapped, np.random.default_rng(0), set()
    model, data = inner.model, inner.data
    state = np.zeros(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION))
    for _ in range(300):
        theirs.reset()
        spreads = rng.choice([0.02, 0.7], model.nq, p=[0.7, 0.3]), rng.choice([1, 90], model.nv, p=[0.9, 0.1])
        inner.set_state(rng.normal(data.qpos, spreads[0]), rng.normal(0, spreads[1]) * rng.choice([0.1, 1]))
        mujoco.mj_getState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        ours.restore(state, data.xpos, data.xipos)
        ends.add(step_alike(ours, theirs, theirs.action_space.sample())[0])
    assert ends - {TRUNCATED | UNSTABLE} == ({0, TERMINATED} if env_id in FALLING else {0})


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0"])
def test_pumping_reaches_the_goal(pair, env_id):
    def pump(observation):
        push = 1 if observation[-1] > 0 else -1
        return np.float32([0.9 * push]) if "Continuous" in env_id else 1 + push

    for _ in range(10):
        assert play_alike(*pair, pump)[0] == TERMINATED


@pytest.mark.parametrize(
    ("env_id", "corner"),
    [
        ("Acrobot-v1", [np.pi, np.pi, 4 * np.pi, 9 * np.pi]),
        ("MountainCar-v0", [1.2, 0.07]),
        ("MountainCarContinuous-v0", [1.2, 0.07]),
    ],
)
def test_steps_at_walls_and_top_speeds(pair, corner):
    ours, theirs = pair
    rng = np.random.default_rng(0)
    for _ in range(500):
        ours.reset()
        theirs.reset()
        ours.restore(corner * np.clip(rng.uniform(-1.3, 1.3, len(corner)), -1, 1))
        start_from(ours.state(), theirs.unwrapped)
        for _ in range(2):
            step_alike(ours, theirs, theirs.action_space.sample())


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
def test_reset_distribution(pair, monkeypatch):
    """A two-sample Kolmogorov-Smirnov test of each coordinate, and no correlation that Gymnasium lacks."""
    ours, theirs = pair
    inner, draws, mine, expected = theirs.unwrapped, 4000, [], []
    for _ in range(draws):
        ours.reset()
        mine.append(motion_in(ours.state(), inner))
    if hasattr(inner, "model"):  # only the draw is wanted, not the physics that follows it
        monkeypatch.setattr(inner, "set_state", lambda *state: expected.append(np.concatenate(state)))
        monkeypatch.setattr(inner, "_get_obs", lambda: None)
        for _ in range(draws):
            inner.reset_model()
    else:
        for _ in range(draws):
            inner.reset()
            expected.append(inner.state)

    mine, expected = np.array(mine), np.array(expected)
    fixed = np.ptp(expected, axis=0) == 0
    np.testing.assert_array_equal(mine[:, fixed], expected[:, fixed])
    mine, expected = mine[:, ~fixed], expected[:, ~fixed]
    for a, b in zip(np.sort(mine.T), np.sort(expected.T), strict=True):
        both = np.concatenate([a, b])
        distance = np.abs(np.searchsorted(a, both) - np.searchsorted(b, both)).max() / draws
        assert distance < 2.3 * np.sqrt(2 / draws)  # p = 5e-5
    np.testing.assert_allclose(mine.std(axis=0), expected.std(axis=0), rtol=0.06)
    np.testing.assert_allclose(np.corrcoef(mine.T), np.corrcoef(expected.T), atol=0.1)
