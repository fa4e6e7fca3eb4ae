"""ONNX Runtime and the compiled C act as fastrl does, for every kind of policy."""

import json

import gymnasium as gym
import numpy as np
import onnx
import pytest
from export_policies import STRICT, Exports, PolicyFile, check_call, choices_of, part, spaces_of

ROWS = 1000

BOX = {"kind": "box", "low": [0, -100], "high": [1, 300]}
UNBOUNDED = {"kind": "box", "low": [None, 0, None], "high": [None, None, 0.5]}
GRID = {"kind": "box", "low": [-1] * 6, "high": [2] * 6, "shape": [2, 3]}
SCALAR = {"kind": "box", "low": [-2], "high": [2], "shape": []}
INTEGERS = {"kind": "box", "low": [-9, 0], "high": [4, 3], "integer": True}
CHOICE = {"kind": "discrete", "count": 3, "start": -1}
DIALS = {"kind": "multi_discrete", "counts": [2, 5, 1, 3], "starts": [0, -2, 7, 1]}
SWITCHES = {"kind": "multi_binary", "size": 3}

CELL = [part("", count=16, start=-3)]
DICT = [
    part("arm/joints", 2, 2),
    part("gear", count=3, start=1),
    part("keys", 3, size=2, count=2, start=0),
    part("keys", 3, size=1, count=4, start=-2),
    part("speed"),
]
SECRET = [part("seen", 4), part("friction", 2, critic_only=True), part("floor", count=3, critic_only=True)]
EVERYTHING = DICT + SECRET[1:]
CLIPPED = {"normalize": {"clip_obs": 1.5}}


def kind(algo, action, parts=5, masked=False, **settings):
    job = {"algo": algo, "net_arch": [12, 7]} | settings
    if algo in ("dqn", "ddpg", "td3", "sac", "redq", "tqc", "crossq"):
        job["buffer_size"] = 1000
    return job, spaces_of(parts, action, masked, settings.get("frame_stack", 1))


KINDS = {
    "ppo": kind("ppo", BOX),
    "a2c": kind("a2c", CHOICE),
    "reinforce": kind("reinforce", DIALS),
    "dqn": kind("dqn", CHOICE),
    "ddpg": kind("ddpg", BOX, noise_type="ornstein-uhlenbeck"),
    "td3": kind("td3", BOX, activation_fn="elu"),
    "sac": kind("sac", BOX, activation_fn="leaky_relu"),
    "redq": kind("redq", BOX, layer_norm=True, dropout_rate=0.2),
    "tqc": kind("tqc", BOX, activation_fn="tanh"),
    "crossq": kind("crossq", BOX, batch_norm=True),
    "bc": kind("bc", SWITCHES),
    "cql": kind("cql", BOX),
    "iql": kind("iql", BOX, normalize={"norm_obs": True}),
    "dueling": kind("dqn", CHOICE, dueling=True),
    "normalised": kind("ppo", CHOICE, normalize=True),
    "clipped": kind("sac", BOX, **CLIPPED),
    "sde": kind("sac", BOX, use_sde=True),
    "squashed": kind("ppo", BOX, use_sde=True, squash_output=True),
    "linear": kind("ppo", BOX, net_arch=[]),
    "linear_dueling": kind("dqn", CHOICE, net_arch=[], dueling=True),
    "one_number": kind("td3", SCALAR, parts=1, net_arch=[1], activation_fn="tanh"),
    "unbounded": kind("ppo", UNBOUNDED),
    "narrowed": kind("sac", UNBOUNDED, action_bounds=[-3, 4]),
    "shaped": kind("ppo", GRID),
    "integers": kind("sac", INTEGERS),
    "stacked": kind("ppo", BOX, frame_stack=3, action_repeat=2),
    "cell": kind("dqn", CHOICE, CELL),
    "dict": kind("ppo", BOX, DICT),
    "critic_only": kind("sac", BOX, SECRET, **CLIPPED),
    "masked": kind("ppo", CHOICE, masked=True),
    "masked_dqn": kind("dqn", CHOICE, masked=True, dueling=True),
    "masked_switches": kind("a2c", SWITCHES, masked=True),
    "everything": kind("ppo", DIALS, EVERYTHING, masked=True, frame_stack=2, **CLIPPED),
}


def visible_columns(policy):
    """For each raw number: its part, and its first column once discrete ones are one-hot."""
    observation = json.loads(policy.metadata["spaces"])["observation"]
    frames = json.loads(policy.metadata["transforms"])["frame_stack"]
    plain = [part("", (observation["size"] - observation.get("mask_size", 0)) // frames)]
    parts = [each for each in observation.get("parts", plain) if not each.get("critic_only")] * frames
    numbers = [each for each in parts for _ in range(each["size"])]
    return zip(numbers, np.cumsum([0] + [each.get("count", 1) for each in numbers[:-1]]), strict=True)


def with_statistics_of_one_hots(policy):
    """Means near 1000 would clip every one-hot number to the same value."""
    if "observation.mean" not in policy.tensors:
        return policy
    means = policy.tensors["observation.mean"].copy()
    for each, column in visible_columns(policy):
        means[0, column : column + each.get("count", 0)] = 0.3
    return policy.with_tensors({"observation.mean": means})


def draw_inputs(policy):
    """Raw observations, some of them far out, and masks if the policy takes them."""
    rng = np.random.default_rng(1)
    centres = policy.tensors.get("observation.mean", np.zeros((1, 1000)))[0]
    spread = np.where(np.arange(ROWS) % 10, 2, 25)
    columns = [
        rng.integers(each["count"], size=ROWS) + each["start"]
        if "count" in each
        else rng.normal(centres[column], spread)
        for each, column in visible_columns(policy)
    ]
    observations = np.stack(columns, axis=1).astype(np.float32)
    if (frames := json.loads(policy.metadata["transforms"])["frame_stack"]) > 1:
        before_the_episode = [
            each["start"] - 1 if "count" in each else 0 for each, _ in visible_columns(policy)
        ]
        observations[::7, : len(columns) // frames] = before_the_episode[: len(columns) // frames]
    spaces = json.loads(policy.metadata["spaces"])
    if not spaces["observation"].get("mask_size"):
        return observations, None
    draws = [rng.random((ROWS, count)) for count, _ in choices_of(spaces["action"])]
    allowed = np.hstack([(each > 0.5) | (each == each.max(1, keepdims=True)) for each in draws])
    return observations, np.float32(allowed * rng.choice([1, -2, 0.5], allowed.shape))


@pytest.fixture(scope="module")
def exports(build_dir, bin_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    policies = {
        name: with_statistics_of_one_hots(
            PolicyFile.untrained(build_dir, folder, *KINDS[name]).scrambled(np.random.default_rng(3))
        )
        for name in KINDS
    }
    for name in ("a2c", "dqn", "bc"):
        layers = {k: 0 * v for k, v in policies[name].tensors.items() if k.startswith(("actor.", "q."))}
        policies[f"tied_{name}"] = policies[name].with_tensors(layers)
    halves = {k: 0 * v for k, v in policies["integers"].tensors.items() if k.startswith("actor.")}
    policies["halves"] = policies["integers"].with_tensors(halves)
    return Exports(bin_dir, folder, policies)


def check_choices(policy, inputs, expected, found):
    """A choice may differ only where fastrl's own does, once the weights move by a few roundings."""
    unexplained = found != expected
    assert unexplained.any(axis=1).sum() <= 2
    rng = np.random.default_rng(2)
    layers = {name: tensor for name, tensor in policy.tensors.items() if name.endswith((".weight", ".bias"))}
    for _ in range(30 if unexplained.any() else 0):
        moved = policy.with_tensors({k: v * rng.normal(1, 1e-6, v.shape) for k, v in layers.items()})
        unexplained &= found != moved.act(*inputs).reshape(ROWS, -1)
    assert not unexplained.any()


def test_the_kinds_cover_every_algorithm(client):
    listed = {algo["name"] for algo in client.json("algos")["algos"]}
    assert {job["algo"] for job, _ in KINDS.values()} == listed


@pytest.mark.parametrize("form", ["onnx", "c"])
@pytest.mark.parametrize("name", KINDS)
def test_an_export_acts_as_fastrl_does(exports, name, form):
    policy = exports.policies[name]
    inputs = draw_inputs(policy)
    expected = policy.act(*inputs).reshape(ROWS, -1)
    found = getattr(exports, form)(name, *inputs).reshape(ROWS, -1)

    choices = choices_of(KINDS[name][1]["action"])
    varieties = [len(np.unique(column)) for column in expected.T]
    if choices:
        assert all(variety >= min(count, 2) for variety, (count, _) in zip(varieties, choices, strict=True))
        check_choices(policy, inputs, expected, found)
    elif KINDS[name][1]["action"].get("integer"):
        assert min(varieties) > 2
        check_choices(policy, inputs, expected, found)
    else:
        assert min(varieties) > 100
        scale = np.maximum(policy.tensors["action.scale"], abs(expected))
        assert (abs(found - expected) / scale).max() < 2e-5


def gymnasium_space(action):
    if action["kind"] == "discrete":
        return gym.spaces.Discrete(action["count"], start=action["start"])
    if action["kind"] == "multi_discrete":
        return gym.spaces.MultiDiscrete(action["counts"], start=action["starts"])
    if action["kind"] == "multi_binary":
        return gym.spaces.MultiBinary(action["size"])
    low = [-np.inf if bound is None else bound for bound in action["low"]]
    high = [np.inf if bound is None else bound for bound in action["high"]]
    dtype = np.int64 if action.get("integer") else np.float32
    return gym.spaces.Box(
        *(dtype(each).reshape(action.get("shape", -1)) for each in (low, high)), dtype=dtype
    )


@pytest.mark.parametrize("name", KINDS)
def test_a_model_is_valid_and_its_rows_are_gymnasium_actions(exports, name):
    onnx.checker.check_model(exports.folder / f"{name}.onnx", full_check=True)
    space = gymnasium_space(KINDS[name][1]["action"])
    inputs = [each for each in draw_inputs(exports.policies[name]) if each is not None]
    for rows in (1, 20):
        actions = exports.onnx(name, *(each[:rows] for each in inputs))
        assert (actions.dtype, actions.shape) == (space.dtype, (rows, *space.shape))
        assert all(space.contains(actions[row, ...]) for row in range(rows))


def test_an_integer_action_rounds_ties_to_even(exports):
    rows = np.zeros((1, 5), np.float32)
    for actions in (
        exports.policies["halves"].act(rows),
        exports.onnx("halves", rows),
        exports.c("halves", rows),
    ):
        assert actions.tolist() == [[-2, 2]]  # the middles of the bounds are -2.5 and 1.5


def test_every_self_test_passes(exports):
    assert [name for name in exports.policies if exports.library[f"{name}_self_test"]()] == []


@pytest.mark.parametrize("compiler", ["clang -std=c99", "g++ -xc++ -std=c++11", "clang++ -xc++ -std=c++20"])
def test_other_compilers_have_no_warning(exports, compiler):
    check_call(*compiler.split(), *STRICT, "-fsyntax-only", exports.source)


@pytest.mark.parametrize("name", ["masked", "masked_dqn", "masked_switches", "everything"])
def test_a_forbidden_choice_is_never_made(exports, name):
    observations, masks = draw_inputs(exports.policies[name])
    counts, starts = np.transpose(choices_of(KINDS[name][1]["action"]))
    for actions in (exports.onnx(name, observations, masks), exports.c(name, observations, masks)):
        columns = np.int64(actions).reshape(ROWS, -1) - starts + np.cumsum(counts) - counts
        assert np.take_along_axis(masks, columns, axis=1).all()
    unmasked = exports.c(name, observations, [None] * ROWS)
    assert (unmasked == exports.c(name, observations, np.ones_like(masks))).all()
    assert (unmasked != actions).any()


@pytest.mark.parametrize(("name", "first"), [("tied_a2c", -1), ("tied_dqn", -1), ("tied_bc", 0)])
def test_an_exact_tie_goes_to_the_first_choice(exports, name, first):
    observations = np.ones((2, 5), np.float32)
    assert (exports.policies[name].act(observations) == first).all()
    assert (exports.onnx(name, observations) == first).all()
    assert (exports.c(name, observations) == first).all()


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        *((name, np.nan) for name in ("ppo", "ddpg", "td3", "sac", "clipped")),
        *((name, -(2**31)) for name in ("a2c", "dqn", "reinforce")),
        ("bc", -128),
    ],
)
def test_a_nan_does_not_pass_for_an_action(exports, name, marker):
    observations = np.ones((9, 5), np.float32)
    observations[:, 2] = np.nan
    assert np.isnan(exports.c(name, observations)).all()
    np.testing.assert_array_equal(exports.onnx(name, observations), marker)
