"""`predict` with images and with recurrent state, and the commands that run such a policy."""

import sys

import fastrl
import numpy as np
import pytest
from package_envs import TINY, Slides
from seeing_policies import ENVS, KINDS, STEPS


@pytest.fixture(scope="module")
def policies(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    return {name: kind.file(build_dir, folder).load() for name, kind in KINDS.items()}


def each_array(change, observation):
    return (
        {k: change(v) for k, v in observation.items()}
        if isinstance(observation, dict)
        else change(observation)
    )


def as_a_view(array):
    wide = np.asfortranarray(np.repeat(array[::-1], 2, axis=0))
    return wide[::-2]


@pytest.mark.parametrize("name", KINDS)
def test_every_form_of_an_observation_gives_the_same_bits(policies, name):
    episodes = KINDS[name].episodes()
    batch = episodes.batch(5)

    def act(observation):
        return policies[name].predict(observation, None)[0]

    expected = act(batch)
    for change in (as_a_view, np.float32, np.float64, np.ndarray.tolist):
        np.testing.assert_array_equal(act(each_array(change, batch)), expected, strict=True)
    np.testing.assert_array_equal(act(episodes.flat(5)), expected, strict=True)
    np.testing.assert_array_equal(act(each_array(lambda array: array[1], batch)), expected[1])
    many = each_array(lambda array: np.concatenate([array] * 25), batch)  # more than one run of the graph
    np.testing.assert_array_equal(act(many), np.concatenate([expected] * 25), strict=True)
    assert len(act(each_array(lambda array: array[:0], batch))) == 0


@pytest.mark.parametrize("name", KINDS)
def test_an_episode_keeps_the_frames_and_the_state(policies, name):
    episodes = KINDS[name].episodes()
    expected, _ = episodes.predicted(policies[name])
    assert episodes.starts[1:].any()
    for env in range(ENVS):
        for step in range(STEPS):
            if episodes.starts[step, env]:
                episode = policies[name].start_episode()
            parts = {key: array[step, env] for key, array in episodes.arrays.items()}
            mask = episodes.masks[step][env] if KINDS[name].masked else None
            np.testing.assert_array_equal(
                episode.predict(parts.get("", parts), action_mask=mask), expected[step, env]
            )


def test_the_state_is_a_value_that_the_caller_carries(policies):
    policy, seen = policies["lstm"], np.ones(4, np.float32)
    first, state = policy.predict(seen, None)
    assert (state.shape, state.dtype, policy.state_size) == ((20,), np.float32, 20)
    before = state.copy()
    second, _ = policy.predict(seen, state)
    assert (second != first).all() and (state == before).all()
    assert (policy.predict(seen, state, episode_start=True)[0] == first).all()
    assert (policy.predict(seen, state * np.nan, [True])[0] == first).all()
    actions, states = policy.predict([seen] * 2, [state] * 2, [False, True])
    assert (actions == [second, first]).all() and (states[1] == state).all()

    drawn, after_a_draw = policy.predict(seen, None, deterministic=False, seed=0)
    assert (drawn != first).all() and (after_a_draw == state).all()


def test_a_policy_without_memory_has_the_state_none(policies):
    seen = np.zeros((3, 9, 11), np.uint8)
    action, state = policies["first"].predict(seen, state=None, episode_start=np.ones(1, bool))
    assert state is None and policies["first"].state_size == 0
    assert (action == policies["first"].predict(seen)).all()


def spoilt(value, *batch):
    pixels = np.zeros((*batch, 3, 9, 11), type(value))
    pixels[(*(length - 1 for length in batch), 2, 0, 4)] = value
    return pixels


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        (
            "first",
            [spoilt(0.5)],
            r"^pixel \[2, 0, 4\] of the observation: 0.5 is not a whole number from 0 to 255",
        ),
        ("first", [spoilt(256, 2)], "^row 1: pixel .* 256 is not"),
        ("first", [spoilt(np.int8(-1))], "-1 is not"),
        ("first_stack", [spoilt(np.nan, 3, 2)], "^row 2: frame 1: pixel .* nan is not"),
        ("first", [np.zeros((9, 11, 3), np.uint8)], r"has shape \(9, 11, 3\); the policy takes \(3, 9, 11\)"),
        (
            "last_stack",
            [np.zeros((9, 11, 3))],
            r"takes \(3, 9, 11, 3\), .* or \(9, 11, 9\) with the frames joined",
        ),
        (
            "cameras",
            [np.r_[0, 0, np.zeros(154), 1, np.zeros(45), 0, np.inf, 0]],
            'number 1 of observation "speed"',
        ),
        ("cameras", [np.zeros(205)], 'observation "gear": 0 is not a whole number from 1 to 3'),
        ("lstm", [np.zeros(4)], "this policy is recurrent, so it needs a state"),
        ("lstm", [np.zeros(4), np.zeros(10)], r"state has shape \(10,\); give \(20,\)"),
        ("lstm", [np.zeros((2, 4)), np.zeros(20)], r"give \(2, 20\)"),
        ("lstm", [np.zeros(4), np.full(20, 1e39)], "not a finite float32"),
        ("lstm", [np.zeros((2, 4)), None, [True] * 3], r"episode_start has shape \(3,\)"),
        ("first", [spoilt(1), np.zeros(3)], "not recurrent, so its state is None"),
    ],
)
def test_a_mistake_is_named(policies, name, arguments, message):
    with pytest.raises(fastrl.InputError, match=message):
        policies[name].predict(*arguments)


def test_train_eval_and_render_play_the_episodes_that_predict_does(client, tmp_path):
    class NatureCNN:
        pass

    network = {"features_extractor_class": NatureCNN, "features_extractor_kwargs": {"features_dim": 6}}
    network |= {"cnn_arch": [(4, 3, 2)], "lstm_hidden_size": 5, "enable_critic_lstm": False}
    settings = TINY | {
        "policy": "CnnLstmPolicy",
        "policy_kwargs": network,
        "frame_stack": 2,
        "ortho_init": False,
    }
    run = fastrl.train(Slides(), out=tmp_path / "run", **settings)
    assert run.policy.observation_shapes == {"": (9, 7, 3)} and run.policy.state_size == 10

    episode = run.policy.start_episode()
    score = pytest.approx(Slides().score(episode), abs=1e-6)
    assert Slides().score(episode) != score  # so an episode that began with an old state would show
    assert run.eval_return_mean == score
    assert fastrl.evaluate(run, episodes=3).return_mean == score
    client.env["FASTRL_PYTHON"] = sys.executable
    film = client.json("render", run.run_dir, "--out", "slides.gif", "--episodes", "2")
    assert film["eval_return_mean"] == score and (film["frames"], film["height"]) == (12, 36)
