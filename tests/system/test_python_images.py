"""Images cross the Python bridge as bytes."""

import gymnasium
import numpy as np
import pytest
from bridge_rig import failure
from gymnasium import spaces
from gymnasium.wrappers import FrameStackObservation, RecordEpisodeStatistics, TransformObservation
from python_envs import Scripted


def image(*shape):
    return spaces.Box(0, 255, shape, np.uint8, seed=0)


def parts(driver):
    return driver.spaces()["observation"]["parts"]


def geometry(part):
    return [part["image"][key] for key in ("frames", "channels", "height", "width", "channels_last")]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((3, 6, 8), [1, 3, 6, 8, False]),
        ((6, 8, 3), [1, 3, 6, 8, True]),
        ((6, 8), [1, 1, 6, 8, False]),
        ((2, 6, 8, 3), [2, 3, 6, 8, True]),
    ],
)
def test_pixels_arrive_by_value_in_any_layout_and_dtype(drive, shape, expected):
    env = Scripted(image(*shape))
    driver = drive(env)
    assert geometry(*parts(driver)) == expected
    for disguise in [
        lambda pixels: pixels,
        np.asfortranarray,
        lambda pixels: np.repeat(pixels, 2, -1)[..., ::2],
        lambda pixels: pixels[::-1].copy()[::-1],
        lambda pixels: pixels[None],
        np.ndarray.tolist,
        *(np.dtype(code).type for code in "hqQefd"),
    ]:
        pixels = env.observation_space.sample()
        env.observation = disguise(pixels)
        driver.step()
        assert driver.observations[0].tobytes() == pixels.tobytes()


def test_images_follow_the_numbers_of_a_dict_in_each_slot(drive):
    space = spaces.Dict(
        a=image(5, 5), b=spaces.Box(0, 1, (2,)), c=spaces.Tuple([spaces.Discrete(2), image(1, 4, 4)])
    )
    envs = [Scripted(space), Scripted(space)]
    driver = drive(iter(envs).__next__, slots=2)
    driver.step()
    for env, row in zip(envs, driver.observations, strict=True):
        a, b, (choice, c) = env.observation.values()
        numbers = np.float32([*b, choice == 0, choice == 1])
        assert row.tobytes() == numbers.tobytes() + a.tobytes() + bytes(3) + c.tobytes()


@pytest.mark.parametrize(
    "space", [spaces.Box(0, 1, (4, 4), np.uint8), spaces.Box(0, 255, (4, 4), np.int16), image(16)], ids=str
)
def test_other_boxes_are_numbers(drive, space):
    env = Scripted(space)
    np.testing.assert_array_equal(drive(env).observations[0], env.observation.ravel())


@pytest.mark.parametrize("value", [256, -1, 0.5, np.nan, np.inf])
def test_a_value_that_is_no_pixel_is_named(drive, value):
    env = Scripted(spaces.Dict(eye=image(4, 6)))
    driver = drive(env)
    env.observation = {"eye": np.zeros((4, 6), type(value))}
    env.observation["eye"][2, 5] = value
    assert f'observation "eye" is declared as uint8, and at [2, 5] holds {value},' in failure(driver.step)
    env.observation = {"eye": np.zeros((6, 4), np.uint8)}
    assert "has shape (6, 4), not (4, 6)" in failure(driver.step)


def test_gymnasium_s_stacks_are_declared_as_frames(drive):
    def stack(space):
        return FrameStackObservation(Scripted(space), 4)

    space = spaces.Dict(eye=image(6, 8), memory=image(16))
    eye, memory = parts(drive(RecordEpisodeStatistics(gymnasium.wrappers.ClipReward(stack(space), 0, 1))))
    assert geometry(eye) == [4, 1, 6, 8, False] and "image" not in memory
    changed = TransformObservation(stack(image(6, 8)), np.flip, None)
    assert geometry(*parts(drive(changed))) == [1, 4, 6, 8, False]
