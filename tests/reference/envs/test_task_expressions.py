"""Random expressions against Python's own parser and NumPy's arithmetic."""

import ast
import functools
import random

import mujoco
import numpy as np
import pytest
from task_files import assert_terms, crouching, numbered, tasks_fixture  # noqa: F401

NUMBER, VECTOR, MATRIX = (), (3,), (2, 3)
LEAVES = {
    NUMBER: [
        "2",
        "0.5",
        "1e-1",
        "0",
        "1_0",
        ".25",
        "3.",
        "pi",
        "k",
        "qvel[7]",
        "qpos[-5]",
        "action[1]",
        "dt",
    ],
    VECTOR: ["qvel[:3]", "qvel[3:6]", "qpos[8:2:-2]", "v", "qvel[-3:]", "toes[1]", "qvel[::4]"],
    MATRIX: ["toes", "toes[::-1]", "cvel[2:4, 3:]"],
}
EXACT = ["abs", "sign", "sqrt", "square", "floor", "ceil", "round", "radians", "degrees"]
TRANSCENDENTAL = ["exp", "log", "sin", "cos", "tan", "tanh"]
FUNCTIONS = {
    1: [*EXACT, *TRANSCENDENTAL, "asin", "acos", "atan", "wrap_angle"],
    2: ["atan2", "min", "max"],
    3: ["clip", "where"],
}
OPERATORS = ["+", "-", "*", "/", "%", "**", "<", "<=", ">", ">=", "==", "!=", "and", "or"]
SHAPING = {
    NUMBER: [
        (f"{name}({{}})", [shape])
        for name in ["sum", "mean", "min", "max", "any", "all", "size"]
        for shape in LEAVES
    ]
    + [
        ("norm({})", [VECTOR]),
        ("dot({}, {})", [VECTOR, VECTOR]),
        ("({}).y", [VECTOR]),
        ("({})[1, -1]", [MATRIX]),
    ],
    VECTOR: [
        ("[{}, {}, {}]", [NUMBER] * 3),
        ("[({}).xy, {}]", [VECTOR, NUMBER]),
        ("[norm({}), {}]", [MATRIX, NUMBER]),
        ("[{}, ({})[:, 0]]", [NUMBER, MATRIX]),
        ("[dot({}, {}), 1]", [MATRIX, VECTOR]),
        ("cross({}, {})", [VECTOR, VECTOR]),
        ("({})[::-1]", [VECTOR]),
        ("({})[-2]", [MATRIX]),
    ],
    MATRIX: [("normalize({})", [MATRIX]), ("cross({}, {})", [VECTOR, MATRIX]), ("({})[:, ::-1]", [MATRIX])],
}


def write(rng, shape, depth):
    """Often without brackets, so that precedence decides what it means."""
    if depth == 0:
        return rng.choice(LEAVES[shape])

    def operands(count):
        shapes = [shape, *rng.choices([s for s in LEAVES if len(s) <= len(shape)], k=count - 1)]
        texts = [write(rng, s, rng.randrange(depth)) for s in rng.sample(shapes, count)]
        return [f"({text})" if rng.random() < 0.3 else text for text in texts]

    form = rng.randrange(8)
    if form < 3:
        return f" {rng.choice(OPERATORS[: rng.choice([6, None])])} ".join(operands(rng.choice([2, 3])))
    if form == 3:
        return rng.choice(["-", "+", "not "]) + operands(1)[0]
    if form == 4:
        return "{} if {} else {}".format(*operands(3))
    if form < 7:
        arity = rng.choice([1, 1, 1, 2, 3])
        return f"{rng.choice(FUNCTIONS[arity])}({', '.join(operands(arity))})"
    pattern, shapes = rng.choice(SHAPING[shape])
    return pattern.format(*(write(rng, s, depth - 1) for s in shapes))


def length(x):
    return np.linalg.norm(x, axis=-1, keepdims=True)


NUMPY = {
    **{
        name: getattr(np, name)
        for name in [*EXACT, *TRANSCENDENTAL, "sum", "mean", "any", "all", "size", "cross"]
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "tan2"]},
    "min": lambda *x: np.minimum(*x) if x[1:] else np.min(*x),
    "max": lambda *x: np.maximum(*x) if x[1:] else np.max(*x),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "where": np.where,
    "wrap_angle": lambda x: (x + np.pi) % (2 * np.pi) - np.pi,
    "norm": lambda x: length(x)[..., 0],
    "normalize": lambda x: np.where(length(x) == 0, 0, x / length(x)),
    "dot": lambda a, b: (a * b).sum(axis=-1),
}
NUMPY |= {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Mod: np.mod}
NUMPY |= {ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive, ast.Not: np.logical_not}
NUMPY |= {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal}
NUMPY |= {ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.And: np.logical_and, ast.Or: np.logical_or}
INEXACT = {
    *TRANSCENDENTAL,
    ast.Pow,
    "asin",
    "acos",
    "atan",
    "atan2",
    "sum",
    "mean",
    "norm",
    "normalize",
    "dot",
}


def evaluate(tree, names, slip):
    """`slip` scales the results whose last bits depend on the library."""

    def call(key, *operands):
        return np.asarray(NUMPY[key](*operands), float) * (slip if key in INEXACT else 1)

    def value(node):
        match node:
            case ast.Constant(number):
                return np.float64(number)
            case ast.Name(name):
                return names[name]
            case ast.BinOp(left, op, right):
                return call(type(op), value(left), value(right))
            case ast.UnaryOp(op, operand):
                return call(type(op), value(operand))
            case ast.BoolOp(op, operands):
                return functools.reduce(functools.partial(call, type(op)), map(value, operands))
            case ast.Compare(left, ops, rest):
                sides = [value(side) for side in [left, *rest]]
                links = [call(type(op), *sides[i : i + 2]) for i, op in enumerate(ops)]
                return functools.reduce(np.multiply, links)
            case ast.IfExp(condition, chosen, otherwise):
                return call("where", value(condition), value(chosen), value(otherwise))
            case ast.Call(function, operands):
                return call(function.id, *map(value, operands))
            case ast.List(items):
                return np.concatenate([np.ravel(value(item)) for item in items])
            case ast.Attribute(vector, name):
                return value(vector)[..., {"y": 1, "xy": slice(2)}[name]]
            case ast.Subscript(array, index):
                return eval(ast.unparse(ast.Subscript(ast.Name("array"), index)), {"array": value(array)})

    with np.errstate(all="ignore"):
        return value(tree.body)


@pytest.mark.parametrize("seed", range(8))
def test_random_expressions(tasks, seed):
    model = mujoco.MjModel.from_xml_string(tasks.crab)
    data = crouching(model)
    data.ctrl = action = np.float32([0.75, -0.3])
    mujoco.mj_step(model, data, 20)
    constants = {"k": -1.5, "v": [0.3, -2, 0]}
    names = {name: np.array(value) for name, value in constants.items()}
    names |= {"pi": np.pi, "dt": 0.1, "qpos": data.qpos, "qvel": data.qvel, "cvel": data.cvel}
    names |= {"action": data.ctrl, "toes": data.site_xpos[1:3]}

    rng, expected, malformed = random.Random(seed), {}, []
    while len(expected) < 250:
        text = write(rng, rng.choice(list(LEAVES)), rng.randint(1, 5))
        try:
            tree = ast.parse(text, mode="eval")
        except SyntaxError:
            malformed.append(text)
            continue
        value, *slipped = (evaluate(tree, names, slip) for slip in [1, 1 + 1e-13, 1 - 1e-13])
        if np.abs(value).max() < 1e30 and np.allclose(slipped, value, rtol=1e-7, atol=1e-9):
            expected[text] = value

    keys = {"frame_skip": 20, "constants": constants, "define": {"toes": "site('*_toe').pos"}}
    env = tasks.open(**keys, observations=numbered(f"({text}) if step else 0" for text in expected))
    env.reset()
    assert_terms(env.step([action])[0][0], expected)
    for text in malformed[:5]:
        with pytest.raises(AssertionError, match=r"task\.json:\d+: x: expected "):
            tasks.open(**keys, observations={"x": text})


def test_rotations(tasks):
    def matrix_of(roll, pitch, yaw):
        (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
        about_z, about_y = [[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]], [[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]]
        return np.array(about_z) @ about_y @ [[1, 0, 0], [0, cr, -sr], [0, sr, cr]]

    expected = {}
    for a, b, v in np.random.default_rng(0).uniform(-1.5, 1.5, (20, 3, 3)) * [2, 1, 2]:
        p, q = f"quat_from_rpy({a.tolist()})", f"quat_from_rpy({b.tolist()})"
        expected |= {
            f"rpy({p})": a,
            f"rotate({p}, {v.tolist()})": matrix_of(*a) @ v,
            f"rotate_inverse({p}, {v.tolist()})": matrix_of(*a).T @ v,
            f"rotate(quat_mul({p}, quat_inverse({q})), {v.tolist()})": matrix_of(*a) @ matrix_of(*b).T @ v,
        }
    assert_terms(tasks.open(observations=numbered(expected)).reset(), expected)


def test_draws(tasks):
    texts = [
        "zeros(2) + 2 * uniform(1, 2)",
        "normal([1, -1], 0.5)",
        "randint(-1, 2, 2)",
        "zeros(2) + normal(0, 1, 1)",
    ]
    env = tasks.open(observations=numbered(texts))
    draws = np.array([env.reset() for _ in range(3000)])
    np.testing.assert_allclose(draws.mean(axis=0), [3, 3, 1, -1, 0, 0, 0, 0], atol=0.06)
    spreads = [3**-0.5, 0.5, (2 / 3) ** 0.5, 1]
    np.testing.assert_allclose(draws.std(axis=0), np.repeat(spreads, 2), rtol=0.05)
    assert 2 <= draws[:, :2].min() < draws[:, :2].max() < 4 and set(draws[:, 4]) == {-1, 0, 1}
    np.testing.assert_array_equal(draws[:, 6], draws[:, 7])
    np.testing.assert_allclose(np.corrcoef(draws[:, :7].T), np.eye(7), atol=0.07)
