"""What crosses the Python bridge: observations, rewards and actions."""

import collections
import fractions
import types

import gymnasium
import numpy as np
import pytest
from bench.env_driver import TERMINATED
from bridge_rig import failure, refusal
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation
from python_envs import Scripted

OBSERVATION_SPACES = [
    *(
        spaces.Box(0, 1, (2, 3), kind)
        for kind in (bool, np.uint8, np.int64, np.float16, np.float32, np.float64)
    ),
    spaces.Box(-1, 1, ()),
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([[2, 2], [3, 2]], start=[[0, 0], [5, -1]]),
    spaces.MultiBinary([2, 3]),
    spaces.MultiBinary(100),
    spaces.Tuple(
        [spaces.Discrete(2), spaces.Dict(a=spaces.Tuple([spaces.MultiBinary(2), spaces.Box(0, 1)]))]
    ),
    spaces.Dict(a=spaces.Box(0, 1, (0,)), b=spaces.Dict(), c=spaces.Discrete(4)),
]


@pytest.mark.parametrize("space", OBSERVATION_SPACES, ids=str)
def test_observations_are_flattened_as_gymnasium_does(drive, space):
    space.seed(0)
    env = Scripted(space)
    driver = drive(env)
    for _ in range(20):
        env.observation = space.sample()
        driver.step()
        if isinstance(space, spaces.Dict):
            due = spaces.flatten(space["c"], env.observation["c"])
        else:
            due = spaces.flatten(space, env.observation)
        np.testing.assert_array_equal(driver.observations[0], due.astype(np.float32))


@pytest.mark.parametrize("env_id", ["Taxi-v3", "Blackjack-v1", "Pendulum-v1"])
def test_episodes_are_those_of_gymnasium(drive, env_id):
    seeds = []

    class Spy(gymnasium.Wrapper):
        def reset(self, *, seed):
            seeds.append(seed)
            return self.env.reset(seed=seed)

    driver, real = drive(lambda: Spy(gymnasium.make(env_id))), gymnasium.make(env_id)
    real.action_space.seed(0)
    real.reset(seed=seeds[-1])
    for _ in range(450):
        action = real.action_space.sample()
        observation, reward, terminated, truncated, info = real.step(action)
        driver.step(action)
        due = [*spaces.flatten(real.observation_space, observation), *info.get("action_mask", [])]
        assert driver.observations[0].tolist() == due
        assert (driver.rewards[0], driver.flags[0]) == (np.float32(reward), terminated + 2 * truncated)
        if driver.flags[0]:
            driver.reset()
            real.reset(seed=seeds[-1])
    assert len(seeds) > 2


def test_a_dict_is_laid_out_by_name_whatever_its_order(drive):
    box = spaces.Box(0, 9, (1,))
    inner = spaces.Dict([("z", box), (7, spaces.Discrete(2))])
    env = Scripted(spaces.Dict([("b/~", box), ("a", inner)]))
    driver = drive(env)
    assert [part["name"] for part in driver.spaces()["observation"]["parts"]] == ["a/7", "a/z", "b~1~0"]
    for env.observation in [
        {"a": {7: 1, "z": [2]}, "b/~": [3]},
        collections.OrderedDict(
            [("extra", None), ("b/~", 3), ("a", types.MappingProxyType({"z": 2, 7: True}))]
        ),
    ]:
        driver.step()
        assert driver.observations.tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    "value",
    [
        np.array([[1.0, 2], [3, 4]]),
        [[1, 2], (3, 4.0)],
        np.array([[1, 3], [2, 4]], np.float32).T,
        np.array([[4, 0, 3], [2, 0, 1]], np.int8)[::-1, ::-2],
        np.array([[1, 2], [3, 4]], ">f4"),
        np.array([[[1, 2], [3, 4]]]),
        [[fractions.Fraction(1), 2], [3, 4]],
    ],
)
def test_values_are_converted_by_value(drive, value):
    driver = drive(Scripted(spaces.Box(0, 9, (2, 2)), observation=value))
    assert driver.observations.tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize("reward", [2, np.float16(2), np.array(2.0), np.array([2]), fractions.Fraction(2)])
def test_a_reward_may_be_any_number(drive, reward):
    driver = drive(Scripted(reward=reward, terminated=np.array([True])))
    driver.step()
    assert (driver.rewards[0], driver.flags[0]) == (2, TERMINATED)


PARTS = spaces.Dict(
    bits=spaces.MultiBinary(2),
    dice=spaces.MultiDiscrete([2, 6, 6]),
    gear=spaces.Discrete(3, start=-1),
    pair=spaces.Tuple([spaces.Box(0, 1, ()), spaces.Box(0, 1, (2,))]),
)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pair": (0, np.array([0, 1e39]))}, '"pair/1", number 1, is 1e+39, which overflows a float32'),
        ({"pair": (-1e39, [0, 0])}, '"pair/0" is -1e+39, which overflows a float32'),
        ({"pair": (10**400, [0, 0])}, '"pair/0" holds a number that overflows a float32'),
        ({"pair": (0, np.zeros(3))}, '"pair/1" has shape (3,), not (2,)'),
        ({"pair": (0, 0.5)}, '"pair/1" has shape (), not (2,)'),
        ({"pair": (0, [[1], 2])}, '"pair/1" is [[1], 2], which is no array'),
        ({"pair": (0, [None, 1])}, '"pair/1" is [None, 1], which is not made of real numbers'),
        ({"pair": (0, np.array(["1", "2"]))}, "which is not made of real numbers"),
        ({"pair": (1j, [0, 0])}, "which is not made of real numbers"),
        ({"pair": (0,)}, '"pair" is (0,), not a tuple of 2'),
        ({"gear": 2}, '"gear": 2 is not a whole number from -1 to 1'),
        ({"gear": 0.5}, '"gear": 0.5 is not a whole number from -1 to 1'),
        ({"gear": np.nan}, '"gear": nan is not a whole number'),
        ({"dice": [1, 5, 6]}, '"dice", number 2: 6 is not a whole number from 0 to 5'),
        ({"bits": [1, 2]}, '"bits", number 1: 2 is neither 0 nor 1'),
        ({"bits": np.array([-1, 1], np.int8)}, '"bits", number 0: -1 is neither 0 nor 1'),
    ],
)
def test_a_bad_value_is_named(drive, change, message):
    env = Scripted(PARTS)
    driver = drive(env)
    env.observation = env.observation | change
    said = failure(driver.step)
    assert message in said and ", step 1: observation " in said and said.endswith("the env gave bad data")


@pytest.mark.parametrize("index", [0, 63, 64, 127, 128, 149])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_a_bad_number_is_found_anywhere_in_a_long_observation(drive, index, value, word):
    env = Scripted(spaces.Box(-np.inf, np.inf, (150,)), observation=np.full(150, np.finfo(np.float32).max))
    driver = drive(env)
    env.observation[index] = value
    assert f"observation {index} is {word}" in failure(driver.step)


def test_a_missing_key_is_named(drive):
    env = Scripted(spaces.Dict(a=spaces.Dict(speed=spaces.Discrete(2))), observation={"a": {"sped": 0}})
    assert "observation \"a\" lacks the key 'speed'; it has ['sped']" in failure(lambda: drive(env))


@pytest.mark.parametrize("fault", [{"observation": 5}, {"reward": "x"}, {"step": lambda action: 1 / 0}])
def test_a_failed_step_names_its_slot(drive, fault):
    envs = iter(made := [Scripted(spaces.Discrete(2)) for _ in range(3)])
    driver = drive(lambda: next(envs), slots=3, first_slot=4)
    vars(made[1]).update(fault)
    assert ", slot 5, step 1: " in failure(driver.step)


def test_a_wrapper_that_normalises_observations_is_warned_of(drive, capsys):
    drive(NormalizeObservation(Scripted()))
    assert "use the `normalize` setting" in capsys.readouterr().err


def test_nan_is_located(drive):
    envs = iter(made := [Scripted(spaces.Box(0, 1, (5,))) for _ in range(3)])
    driver = drive(lambda: next(envs), slots=3, first_slot=4)
    driver.run(999)
    made[2].observation = [0, 0, 0, np.nan, 0]
    assert failure(driver.step).endswith("slot 6, step 1000: observation 3 is NaN: the env gave bad data")


@pytest.mark.parametrize(
    ("reward", "message"),
    [(1e39, "overflows a float32"), (np.nan, "is NaN"), (None, "is None"), ([1, 2], "(2,)")],
)
def test_a_bad_reward_is_named(drive, reward, message):
    said = failure(drive(Scripted(reward=reward)).step)
    assert ": the reward " in said and message in said


@pytest.mark.parametrize(
    ("space", "given", "due"),
    [
        (spaces.Discrete(3, start=-1), -1, -1),
        (spaces.Box(-1, 1, (2, 2)), [0, 0.25, 0.5, 1], [[0, 0.25], [0.5, 1]]),
        (spaces.Box(-1, 1, (), np.float64), 0.5, 0.5),
        (spaces.Box(-5, 5, (2,), np.int32), [-1.6, 2.6], [-2, 3]),
        (spaces.Box(-np.inf, np.inf, (2,), np.int8), [-1e9, 1e9], [-128, 127]),
        (spaces.Box(0, 1, (2,), bool), [0.4, 0.6], [False, True]),
        (spaces.MultiDiscrete([[2, 3]], np.int16, start=[[4, -1]]), [5, -1], [[5, -1]]),
        (spaces.MultiBinary([2, 1]), [1, 0], [[1], [0]]),
    ],
    ids=str,
)
def test_an_action_is_a_new_member_of_its_space(drive, space, given, due):
    env = Scripted(action_space=space)
    driver = drive(env)
    driver.step(given)
    driver.step(0)
    action = env.actions[0]
    assert (action.tolist(), action.dtype, action.shape) == (due, space.dtype, space.shape)
    assert action in space
    shaped = not isinstance(space, spaces.Discrete) and len(space.shape) != 1
    assert driver.spaces()["action"].get("shape") == (list(space.shape) if shaped else None)


def test_bounds_that_no_float32_holds_are_kept(drive):
    space = spaces.Box(
        np.array([-0.1, 0.7, 0.3, -1e300]), np.array([0.1, 0.9, 0.3, np.inf]), dtype=np.float64
    )
    env = Scripted(action_space=space)
    driver = drive(env)
    declared = driver.spaces()["action"]
    assert declared["low"][3] is declared["high"][3] is None
    for bound in ("low", "high"):
        driver.step([*declared[bound][:3], 0])
        assert env.actions[-1] in space
        np.testing.assert_allclose(env.actions[-1][:3], getattr(space, bound)[:3], rtol=2e-7)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"observation_space": spaces.Dict(mission=spaces.Text(5))}, 'observation "mission" is a Text space'),
        ({"observation_space": spaces.Sequence(spaces.Discrete(2))}, "the observation is a Sequence space"),
        ({"observation_space": spaces.Dict()}, "holds no number"),
        ({"observation_space": spaces.Discrete(2**40)}, "must have 1 to 1048576 numbers"),
        ({"observation_space": spaces.Box(0, 1, (1,) * 7)}, "has 7 axes, and may have 6"),
        ({"observation_space": spaces.Dict({"k" * 96: spaces.Discrete(2)})}, "longer than 95 bytes"),
        ({"action_space": spaces.Dict(a=spaces.Discrete(2))}, "the action is a Dict space"),
        ({"action_space": spaces.Box(0, 1, (1025,))}, "1025 dimensions"),
        ({"action_space": spaces.MultiDiscrete([2] * 65)}, "65 dimensions"),
        ({"action_space": spaces.Discrete(2, start=2**32)}, "do not fit a float32"),
    ],
)
def test_other_spaces_are_refused(drive, attributes, message):
    env = Scripted(**attributes)
    assert message in refusal(lambda: drive(env))
    assert env.closed == 1
