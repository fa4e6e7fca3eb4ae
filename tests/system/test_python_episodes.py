"""What else crosses the Python bridge: masks, metrics, seeds and time limits."""

import gymnasium
import numpy as np
import pytest
from bench.env_driver import TERMINATED, TRUNCATED
from bridge_rig import failure
from gymnasium import spaces
from python_envs import Scripted


@pytest.mark.parametrize(
    "mask",
    [
        np.array([True, False, False, True, True]),
        [True, False, False, True, True],
        np.array([1.0, 0, 0, 1, 1]),
        (np.array([1, 0], np.int8), np.array([0, 1, 1], np.int8)),
    ],
)
@pytest.mark.parametrize("source", ["method", "info"])
def test_masks_follow_the_observation(drive, source, mask):
    attributes = {"action_masks": lambda: mask} if source == "method" else {"info": {"action_mask": mask}}
    env = Scripted(action_space=spaces.MultiDiscrete([2, 3]), observation=[7, 8], **attributes)
    driver = drive(gymnasium.Wrapper(gymnasium.Wrapper(env)))
    assert driver.observations.tolist() == [[7, 8, 1, 0, 0, 1, 1]]
    mask = [0, 1, 1, 0, 0]
    env.info = {"action_mask": mask} if source == "info" else {}
    driver.step()
    assert driver.observations.tolist() == [[7, 8, *mask]]


def test_a_mask_may_be_part_of_a_dict(drive):
    driver = drive(
        Scripted(spaces.Dict(action_mask=spaces.MultiBinary(3)), observation={"action_mask": [0, 1, 0]})
    )
    assert (driver.observations.tolist(), driver.spaces()["observation"]["mask_size"]) == ([[0, 1, 0] * 2], 3)


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({}, 'info lacks "action_mask"'),
        ({"action_mask": [1, 1]}, "has 2 entries, and the actions have 3 choices"),
        ({"action_mask": np.array([0, 1, 2])}, "must hold booleans"),
        ({"action_mask": np.array([0, 2, 1], np.int8)}, "must hold booleans"),
        ({"action_mask": None}, "must hold booleans"),
        ({"action_mask": [0, 0, 0]}, "allows nothing"),
    ],
)
def test_a_bad_mask_is_named(drive, info, message):
    env = Scripted(info={"action_mask": [1, 1, 1]})
    driver = drive(env)
    env.info = info
    assert message in failure(driver.step)


@pytest.mark.parametrize("info", [{}, {"action_mask": [0, 0, 0]}])
def test_a_last_step_needs_no_mask(drive, info):
    env = Scripted(info={"action_mask": [1, 1, 1]}, terminated=True)
    driver = drive(env)
    env.info = info
    driver.step()
    assert driver.flags[0] == TERMINATED


def test_a_mask_that_reset_lacks_is_not_passed_over_in_silence(drive, capsys):
    env = Scripted()
    driver = drive(env)
    env.info = {"action_mask": [1, 0, 1]}
    driver.run(2)
    assert capsys.readouterr().err.count("so no mask is used; give it in both") == 1


def test_numbers_in_info_become_metrics(drive):
    env = Scripted()
    driver = drive(env)
    others = {
        "text": "1",
        "none": None,
        "array": np.ones(2),
        "nan": np.nan,
        "huge": 10**400,
        "thing": object(),
    }
    for env.terminated, env.info in [
        (False, {"a": 1, "is_success": True, "deep": {"b": np.float32(3)}} | others),
        (True, {"a": np.array(2.0), "is_success": False, 5: np.True_}),
        (True, {"a": np.array([6]), "is_success": np.float32(1)}),
        (True, {}),
    ]:
        driver.run(1)
    assert driver.metrics() == {"info/a": 3, "info/deep/b": 3, "info/5": 1, "charts/success_rate": 0.5}


def test_too_many_metrics_do_no_harm(drive, capsys):
    env = Scripted()
    driver = drive(env)
    env.info = {f"key {i}": i for i in range(2000)}
    env.info["self"] = env.info
    driver.run(2)
    assert len(driver.metrics()) == 127
    assert capsys.readouterr().err.count("is not recorded") == 1


def test_each_reset_has_a_seed_from_its_slots_stream(drive):
    def seeds(**options):
        made = []
        drive(lambda: made.append(Scripted(terminated=True)) or made[-1], **options).run(3)
        return [env.seeds for env in made]

    together = seeds(slots=3)
    assert together == seeds(slots=1) + seeds(slots=2, first_slot=1)
    drawn = {seed for each in together for seed in each[1:]}  # after the reset that looks for a mask
    assert len(drawn) == 12 and all(type(seed) is int and 0 <= seed < 2**31 for seed in drawn)


@pytest.mark.parametrize(("limit", "length"), [(0, 200), (30, 30), (250, 250), (-1, None)])
@pytest.mark.parametrize(
    "env", ["gym:MountainCar-v0", lambda: gymnasium.Wrapper(gymnasium.make("MountainCar-v0"))]
)
@pytest.mark.parametrize("repeat", [1, 2])
def test_the_job_overrides_a_time_limit(drive, env, limit, length, repeat):
    driver = drive(env, transforms=(limit, repeat, 1))
    ends = (step * repeat for step in range(1, 300) if driver.step(1) or driver.flags[0] == TRUNCATED)
    assert next(ends, None) == length


def test_a_slot_whose_episode_has_ended_sits_out_a_repeat(drive):
    envs = iter(made := [Scripted(reward=1, terminated=True), Scripted(reward=1)])
    driver = drive(lambda: next(envs), slots=2, transforms=(0, 3, 1))
    driver.step()
    assert driver.rewards.tolist() == [len(env.actions) for env in made] == [1, 3]
