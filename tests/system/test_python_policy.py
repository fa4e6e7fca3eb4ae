"""fastrl.load(...).predict, against Gymnasium's own envs and against `eval`."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import fastrl
import gymnasium
import numpy as np
import pytest
from gymnasium.vector.utils import concatenate, create_empty_array
from package_envs import TINY, Mixed, Pays
from safetensors.numpy import load_file


def play(policy, env, seed):
    observation, _ = env.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        action = policy.predict(observation)
        assert env.action_space.contains(action)
        observation, reward, *flags, _ = env.step(action)
        total, ended = total + reward, any(flags)
    return total


@pytest.fixture(scope="module")
def pendulum(tmp_path_factory):
    return fastrl.train("Pendulum-v1", out=tmp_path_factory.mktemp("pendulum"), **TINY, use_sde=True).policy


@pytest.mark.parametrize(
    ("env", "settings", "bar"),
    [
        ("CartPole-v1", {"steps": 20_000, "max_episode_steps": 200}, 100),
        ("Hopper-v5", {"steps": 10_000, "max_episode_steps": 150, "normalize": True}, 170),
    ],
)
def test_a_policy_from_a_built_in_env_scores_the_same_in_gymnasium(env, settings, bar, tmp_path):
    episodes = 20
    run = fastrl.train(env, "ppo", out=tmp_path, seed=1, eval_episodes=episodes, threads=1, **settings)
    real = gymnasium.make(env, max_episode_steps=settings["max_episode_steps"])
    returns = [play(fastrl.load(run), real, seed) for seed in range(episodes)]
    # The two draw other first states, so their means may differ by a few standard errors.
    error = np.hypot(np.std(returns), run.eval_return_std) / np.sqrt(episodes)
    assert run.eval_return_mean > bar
    assert abs(np.mean(returns) - run.eval_return_mean) <= 4 * error


def test_predict_agrees_with_eval_on_every_kind_of_observation(tmp_path):
    run = fastrl.train(Mixed, out=tmp_path, **TINY, ortho_init=False, normalize=True)
    policy, env = run.policy, Mixed()
    assert policy.observation_shapes == {
        "7": (1,),
        "a~1b": (2, 2),
        "cell": (),
        "pair/0": (2,),
        "pair/1": (2,),
    }

    observations, masks, actions, total = [env.reset()[0]], [], [], 0
    for _ in range(Mixed.STEPS):
        masks.append(env.action_masks())
        actions.append(policy.predict(dict(reversed(observations[-1].items())), action_mask=masks[-1]))
        observation, reward, *_ = env.step(actions[-1])
        observations.append(observation)
        total += reward
    assert len({action.tobytes() for action in actions}) > 2
    assert total == pytest.approx(run.eval_return_mean, abs=1e-5)

    space, first = env.observation_space, observations[0]
    batch = concatenate(space, observations[:-1], create_empty_array(space, Mixed.STEPS))
    assert np.array_equal(policy.predict(batch, action_mask=masks), actions)
    flat = [*first[7], *first["a/b"].flat, first["cell"], *first["pair"][0], *first["pair"][1]]
    assert np.array_equal(policy.predict(flat, action_mask=(masks[0][:2], masks[0][2:])), actions[0])
    assert np.array_equal(policy.predict(first | {7: 0, "action_mask": masks[0]}), actions[0])
    sampled = policy.predict([flat] * 200, deterministic=False, seed=0, action_mask=[0, 1, 1, 0, 1])
    assert {tuple(action.flat) for action in sampled} == {(0, 0), (0, 2)}

    for observation, mask, message in [
        (first | {"cell": 2}, None, 'observation "cell": 2 is not a whole number from -1 to 1'),
        (first | {"pair": ([1, 0.5], [0, 0])}, None, 'number 1 of observation "pair/0": 0.5 is not a whole'),
        (first | {"a/b": np.zeros(4)}, None, r'"a~1b" has shape \(4,\); the policy takes \(2, 2\)'),
        (first | {"pair": first["pair"][:1]}, None, '"pair/1" is missing'),
        ({"cell": 0}, None, r"\"7\" is missing; the keys given are \['cell'\]"),
        (batch | {"cell": [0, 0]}, None, "every part has the same first axis"),
        (first, [1, 1, 0, 0, 0], "allows no choice in action dimension 1"),
        (first, [1, 1, 1], r"action_mask has shape \(3,\); give \(5,\)"),
        (first, [1, 1, 2, 0, 0], "give only 0 and 1"),
    ]:
        with pytest.raises(fastrl.InputError, match=message):
            policy.predict(observation, action_mask=mask)


def test_an_episode_stacks_frames_and_repeats_actions_as_eval_does(tmp_path):
    # The mask moves every 2 steps, so it ends some repeats early.
    run = fastrl.train(Mixed, out=tmp_path, **TINY, ortho_init=False, frame_stack=3, action_repeat=5)
    env, episode, total = Mixed(), run.policy.start_episode(), 0
    observation, _ = env.reset()
    for _ in range(Mixed.STEPS):
        observation, reward, *_ = env.step(episode.predict(observation, action_mask=env.action_masks()))
        total += reward
    assert total == pytest.approx(run.eval_return_mean, abs=1e-5)
    with pytest.raises(fastrl.InputError, match="start_episode"):
        run.policy.predict(observation)


class Integers(Pays):
    action_space = gymnasium.spaces.Box(-5, 5, (2,), np.int64)

    def __init__(self, bounds):
        assert bounds == [-np.inf, 0.7, np.inf]
        super().__init__()


def test_integer_actions_and_infinite_kwargs_reach_the_env(tmp_path):
    run = fastrl.train(Integers, out=tmp_path, env_kwargs={"bounds": [-np.inf, 0.7, np.inf]}, **TINY)
    assert "bounds: [-.inf, 0.7, .inf]" in (tmp_path / "job.yaml").read_text()
    actions = run.policy.predict(np.zeros((50, 2)), deterministic=False, seed=0)
    assert all(action in Integers.action_space for action in actions) and len(np.unique(actions)) > 2


def test_a_whole_stack_is_as_gymnasium_makes_it(tmp_path):
    policy = fastrl.train("Pendulum-v1", out=tmp_path, **TINY, frame_stack=3).policy
    env = gymnasium.wrappers.FrameStackObservation(gymnasium.make("Pendulum-v1"), 3, padding_type="zero")
    stack, episode = env.reset(seed=0)[0], policy.start_episode()
    for _ in range(5):
        action = episode.predict(stack[-1])
        assert action == policy.predict(stack) == policy.predict(stack.ravel()) == policy.predict([stack])[0]
        stack = env.step(action)[0]


class Far(gymnasium.Env):
    """Observations near 1000, on which each evaluation replays one episode."""

    observation_space = gymnasium.spaces.Box(0, 2000, (2,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.float32([1000, 1001]), {}

    def step(self, action):
        self.steps += 1
        observation = np.float32(1000 + np.sin([self.steps, 3 * self.steps]) + action)
        return observation, float(action[0] * np.cos(self.steps)), self.steps == 9, False, {}


def test_the_best_policy_keeps_the_normaliser_that_it_was_saved_with(tmp_path, package_env):
    settings = {"steps": 400, "eval_every": 20, "learning_rate": 0.1, "normalize": True, "seed": 1}
    run = fastrl.train(lambda: Far(), out=tmp_path, **TINY | settings)
    best, last = (load_file(tmp_path / f"{name}.safetensors") for name in ("best", "policy"))
    assert not np.array_equal(best["observation.mean"], last["observation.mean"])

    env, observations, total = Far(), [], 0
    observations.append(env.reset()[0])
    for _ in range(9):
        observation, reward, *_ = env.step(run.best_policy.predict(observations[-1]))
        observations.append(observation)
        total += reward
    assert total == pytest.approx(run.details["best_return_mean"], abs=1e-6) != run.eval_return_mean

    rows = np.array(observations).tolist()
    code = f"import fastrl; print(fastrl.load('best.safetensors').predict({rows}).tolist())"
    fresh = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=package_env, text=True)
    assert fresh.strip() == str(run.best_policy.predict(rows).tolist())


def test_an_action_depends_on_no_batch_thread_copy_or_memory_order(pendulum, tmp_path):
    observations = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    actions = pendulum.predict(observations)
    assert actions.shape == (300, 1) and actions.dtype == np.float32 and len(np.unique(actions)) == 300
    with ThreadPoolExecutor(8) as pool:
        singly = pool.map(lambda _: [pendulum.predict(row) for row in observations], range(8))
        batched = pool.map(pendulum.predict, [observations] * 50)
        assert all(np.array_equal(each, actions) for each in [*singly, *batched])
    for same in (observations.tolist(), np.asfortranarray(observations), observations.astype(">f8")):
        assert np.array_equal(pendulum.predict(same), actions)
        assert np.array_equal(pendulum.predict(same[1]), actions[1])
    pendulum.save(tmp_path / "copy")
    for other in (
        fastrl.load(tmp_path / "copy"),
        pickle.loads(pickle.dumps(pendulum)),
        copy.deepcopy(pendulum),
    ):
        assert np.array_equal(other.predict(observations), actions)
    assert pendulum.predict(np.zeros((0, 3))).shape == (0, 1)


def test_sampling_follows_the_seed(pendulum):
    def sample(seed):
        return pendulum.predict([[1, 0, 1]] * 500, deterministic=False, seed=seed).tobytes()

    generator = np.random.default_rng(1)
    assert sample(1) == sample(np.int64(1)) == sample(generator) != sample(generator)
    assert len({sample(1), sample(2), sample(None), sample(None)}) == 4
    actions = np.frombuffer(sample(1), np.float32)
    assert abs(np.median(actions) - pendulum.predict([1, 0, 1])) < 0.5 < actions.std()

    episode = pendulum.start_episode(deterministic=False, seed=3)
    noisy = [episode.predict([0.1, 0, 0]).item() for _ in range(10)]
    assert noisy == [noisy[0]] * 5 + [noisy[5]] * 5 and noisy[0] != noisy[5]  # gSDE holds it for n_steps


def test_dqn_samples_with_its_final_epsilon(tmp_path):
    policy = fastrl.train(
        "CartPole-v1", out=tmp_path, **TINY | {"algo": "dqn"}, exploration_final_eps=0.2
    ).policy
    greedy = policy.predict(np.ones(4))
    assert type(greedy) is int
    assert 0.07 < np.mean(policy.predict(np.ones((2000, 4)), deterministic=False, seed=0) != greedy) < 0.13


def test_bad_observations_are_named(pendulum):
    good = np.zeros(3, np.float32)
    for observation, options, message in [
        (np.zeros(4), {}, r"has shape \(4,\); the policy takes \(3,\), or \(N, 3\) for a batch"),
        (np.zeros((2, 2, 3)), {}, r"has shape \(2, 2, 3\)"),
        (np.float32([0, np.nan, 0]), {}, "^number 1 of the observation: NaN is not"),
        ([[0, 0, 0]] * 70 + [[0, 0, -np.inf]], {}, "^row 70: number 2 of the observation: infinity"),
        (np.array([1e39, 0, 0]), {}, "1e\\+39 is too large for a float32"),
        ((good, {}), {}, r"env.reset\(\) gives \(observation, info\)"),
        (None, {}, "must be an array of real numbers"),
        (["1", "2", "3"], {}, "must be an array of real numbers"),
        (good + 1j, {}, "must be an array of real numbers"),
        (good, {"action_mask": [1]}, "trained without action masks"),
        (good, {"deterministic": False, "seed": -1}, "seed must be"),
    ]:
        with pytest.raises(fastrl.InputError, match=message):
            pendulum.predict(observation, **options)
    assert np.isfinite(pendulum.predict(good))


def test_bad_files_are_named(tmp_path):
    with pytest.raises(fastrl.NotFoundError, match=r"policy\.safetensors: No such file"):
        fastrl.load(tmp_path)
    (tmp_path / "model.zip").write_bytes(b"PK" * 50)
    with pytest.raises(fastrl.InputError, match=r"model\.zip: "):
        fastrl.load(tmp_path / "model.zip")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 30)
    with pytest.raises(fastrl.InputError, match="larger than the 256 MiB"):
        fastrl.load(tmp_path / "huge")


def test_importing_the_package_loads_nothing_heavy_and_leaves_room_for_stubs(tmp_path, package_env):
    (tmp_path / "stubs/fastrl/v1").mkdir(parents=True)
    (tmp_path / "stubs/fastrl/v1/jobs_pb2.py").write_text("NAME = 'stub'")
    code = """
import sys, fastrl
assert not {"numpy", "ctypes", "subprocess"} & set(sys.modules)
sys.path.append("stubs")
from fastrl.v1 import jobs_pb2
assert jobs_pb2.NAME == "stub" and all(getattr(fastrl, name).__doc__ for name in fastrl.__all__)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=package_env, check=True)
