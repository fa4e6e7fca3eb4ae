"""Graphs that no algorithm makes today: each mapping by itself, and what an export must refuse."""

import json

import fastrl
import numpy as np
import onnx
import pytest
from export_policies import STRICT, Exports, PolicyFile, check_call, image, open_onnx, part, spaces_of

SIZE = 4
FLOAT = np.finfo(np.float32)


def gather(first=0, cols=SIZE, port="port.observation"):
    return "gather", [], {"states": [port], "first": first, "cols": cols}


def constant(value):
    return "constant", [], {"value": value}


def cut(node, first, cols):
    return "slice", [node], {"first": first, "cols": cols}


def widen(node, op="copy"):
    return op, [node], {"cols": SIZE, "batched": True}


def read(state):
    return "read", [], {"states": [state]}


def elu(x):
    return np.where(x > 0, x, np.expm1(x))


FUNCTIONS = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "tanh": np.tanh, "elu": elu}
GRAPHS = {
    "same": [gather()],
    "padded": [gather(), cut(0, 1, 2), cut(1, -1, SIZE)],
    "outside": [gather(), cut(0, 9, SIZE), ("sub", [1, 0])],
    "fixed": [("position", [], {"cols": SIZE}), ("exp", [0]), widen(1)],
    "widened": [gather(2, 1), widen(0, "neg")],
    "joined": [gather(1, 2), read("actor.0.bias"), cut(1, 1, 2), ("concat", [0, 2]), cut(3, 1, SIZE)],
    "fixed_sum": [read("actor.0.bias"), ("sum", [0]), ("argmax", [0]), ("div", [1, 2]), widen(3)],
    "chosen": [gather(), constant(1), ("equal", [0, 1]), ("at_most", [0, 1]), ("select", [2, 0, 3])],
    "reduced": [gather(), ("largest", [0]), ("sub", [0, 1]), ("sum", [2]), ("mul", [2, 3]), ("min", [4, 0])],
    "gated": [gather(), ("sigmoid", [0])],
    "unused": [
        gather(),
        ("tanh_grad", [0, 0]),
        gather(0, 2, "port.key"),
        ("normal", [2], {"cols": 1}),
        widen(0),
    ],
}


def random_graph(seed):
    """Values of many widths that are read again much later, so that a C array used too soon would show."""
    rng = np.random.default_rng(seed)
    nodes = [gather(), gather(1, 2), gather(3, 1), read("actor.0.bias"), constant(-0.5)]
    widths = [SIZE, 2, 1, SIZE, 1]

    def add(node, width):
        nodes.append(node)
        widths.append(width)
        return len(nodes) - 1

    def pick(*allowed):
        return int(rng.choice([i for i, width in enumerate(widths) if not allowed or width in allowed]))

    arities = {"neg": 1, "relu": 1, "add": 2, "sub": 2, "min": 2, "max": 2, "at_most": 2, "select": 3}
    for op in rng.choice([*arities, "sum", "largest", "argmax", *["slice", "concat"] * 3], 30).tolist():
        x = pick()
        if op in arities:
            add((op, [x] + [pick(1, widths[x]) for _ in range(arities[op] - 1)]), widths[x])
        elif op == "slice":
            add(cut(x, int(rng.integers(-1, widths[x])), cols := int(rng.integers(1, 6))), cols)
        elif op == "concat":
            add((op, [x, y := pick()]), widths[x] + widths[y])
        else:
            add((op, [x]), 1)
    total = 0
    for x in rng.permutation(len(nodes))[:12].tolist():
        total = add(("add", [total, add(cut(x, max(widths[x] - SIZE, 0), SIZE), SIZE)]), SIZE)
    return nodes


GRAPHS |= {f"random{seed}": random_graph(seed) for seed in range(10)}


def blank(build_dir, folder, parts=SIZE, size=SIZE):
    box = {"kind": "box", "low": [None] * size, "high": [None] * size}
    policy = PolicyFile.untrained(build_dir, folder, {"algo": "ppo", "net_arch": []}, spaces_of(parts, box))
    return policy.with_tensors({"actor.0.bias": [np.arange(size) + 0.5]})


@pytest.fixture(scope="module")
def exports(build_dir, bin_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    policy = blank(build_dir, folder)
    graphs = GRAPHS | {op: [gather(), (op, [0])] for op in FUNCTIONS}
    policies = {name: policy.with_act(nodes) for name, nodes in graphs.items()}

    # The test vectors must be finite, and these statistics keep them positive.
    statistics = {"observation.mean": np.full((1, SIZE), 10)}
    state = {
        "name": "observation.mean",
        "type": "f32",
        "members": 1,
        "rows": 1,
        "cols": SIZE,
        "weights": True,
    }
    for op in ("log", "sqrt"):
        policies[op] = policy.with_act(graphs[op], [state]).with_tensors(statistics)

    parts = [part("a", count=2, start=-1), part("b"), part("c", critic_only=True)]
    policies["encoded"] = blank(build_dir, folder, parts).with_act([gather()])
    every_float = np.random.default_rng(0).integers(0x7F800000, size=1000, dtype=np.uint32).view(np.float32)
    every_float[:6] = FLOAT.max, FLOAT.tiny, FLOAT.smallest_subnormal, 1e6, 16777216, 0
    every_float[::2] *= -1
    literals = blank(build_dir, folder, 1, 1000).with_tensors({"actor.0.bias": [every_float]})
    policies["literals"] = literals.with_act(
        [read("actor.0.bias"), ("copy", [0], {"cols": 1, "batched": True})]
    )
    return Exports(bin_dir, folder, policies)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_acts_as_fastrl_does(exports, name):
    onnx.checker.check_model(exports.folder / f"{name}.onnx", full_check=True)
    observations = np.float32(np.random.default_rng(0).integers(-4, 5, (50, SIZE)) / 2)
    expected = exports.policies[name].act(observations)
    assert expected.any()
    np.testing.assert_allclose(exports.onnx(name, observations), expected, rtol=1e-6, strict=True)
    np.testing.assert_allclose(exports.c(name, observations), expected, rtol=1e-6, strict=True)


@pytest.mark.parametrize("op", FUNCTIONS)
def test_a_c_function_is_within_four_epsilons_everywhere(exports, op):
    rng = np.random.default_rng(0)
    edges = [0, np.inf, np.nan, FLOAT.max, FLOAT.tiny, FLOAT.smallest_subnormal, 1, 9, 18, 88.72, 88.73, 103]
    sizes = [
        *edges,
        *np.exp(rng.uniform(-100, 88, 1000)),
        *rng.uniform(0, 2, 2000),
        *rng.uniform(0, 105, 1000),
    ]
    x = np.float32([*sizes, *np.negative(sizes)])
    with np.errstate(all="ignore"):
        expected = np.float32(FUNCTIONS[op](np.float64(x)))
    found = exports.c(op, x.reshape(-1, SIZE)).ravel()
    np.testing.assert_allclose(found, expected, rtol=4 * FLOAT.eps, atol=FLOAT.tiny * 1e-4)


def test_a_discrete_number_outside_its_range_is_all_zeros(exports):
    observations = np.float32([[value, 7] for value in (-1, 0, -2, 1, -0.5, np.nan, np.inf)])
    expected = [[1, 0, 7, 0], [0, 1, 7, 0]] + [[0, 0, 7, 0]] * 5
    assert exports.onnx("encoded", observations).tolist() == expected
    assert exports.c("encoded", observations).tolist() == expected


def test_a_weight_keeps_every_bit(exports):
    weights = exports.policies["literals"].tensors["actor.0.bias"].tobytes()
    assert exports.c("literals", np.zeros((1, 1), np.float32)).tobytes() == weights
    assert exports.onnx("literals", np.zeros((1, 1), np.float32)).tobytes() == weights


@pytest.mark.parametrize("compiler", ["clang -std=c99", "g++ -xc++ -std=c++11"])
def test_other_compilers_have_no_warning(exports, compiler):
    check_call(*compiler.split(), *STRICT, "-fsyntax-only", exports.source)


MEMORY = {"name": "port.memory", "type": "f32", "members": 1, "rows": 64, "cols": SIZE, "weights": False}
OVERWRITE = ("scatter", [1], {"states": ["port.observation"]})
REMEMBER = ("scatter", [0], {"states": ["port.memory"]})


@pytest.mark.parametrize("form", ["onnx", "c"])
@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ([gather(), ("tanh_grad", [0, 0])], 'it uses the op "tanh_grad", which this version cannot write as'),
        ([gather(port="port.memory")], 'its action depends on "port.memory"'),
        ([gather(0, 2, "port.key"), ("normal", [0], {"cols": SIZE})], 'its action depends on "port.key"'),
        ([gather(), ("sum", [0], {"axis": "members"})], "its action comes from an ensemble"),
        ([gather(), ("neg", [0]), OVERWRITE, gather()], 'it overwrites "port.observation"'),
        ([gather(), REMEMBER, gather(port="port.memory")], 'its action depends on "port.memory"'),
        ([gather(), REMEMBER, REMEMBER, gather()], 'it overwrites "port.memory"'),
        ([gather(), constant(-1), ("sqrt", [1]), ("add", [0, 2])], "it has diverged or is damaged"),
    ],
)
def test_what_has_no_mapping_is_refused(build_dir, client, nodes, reason, form):
    blank(build_dir, client.cwd).with_act(nodes, [MEMORY]).write(client.cwd / "odd")
    message = client.refusal("export", "odd", "--format", form, "--out", "out")
    assert message.startswith("cannot export odd: ")
    assert reason in message
    assert [path.name for path in client.cwd.iterdir()] == ["odd"]


def test_a_states_name_cannot_clash_or_become_code(build_dir, bin_dir, tmp_path):
    policy = blank(build_dir, tmp_path)
    names = {
        "actor.0.weight": "act",
        "actor.0.bias": "action",
        "action.low": '*/ "é"\n',
        "action.high": "%s%n",
    }
    graph = policy.metadata["graph"]
    for old, new in names.items():
        graph = graph.replace(json.dumps(old), json.dumps(new))
    renamed = PolicyFile(
        {names.get(k, k): v for k, v in policy.tensors.items()}, policy.metadata | {"graph": graph}
    )
    exports = Exports(bin_dir, tmp_path, {"renamed": renamed})
    observations = np.eye(SIZE, dtype=np.float32)
    np.testing.assert_allclose(exports.onnx("renamed", observations), policy.act(observations), rtol=1e-6)
    np.testing.assert_allclose(exports.c("renamed", observations), policy.act(observations), rtol=1e-6)


PICTURE = [part("speed", 2), image("eye", 2, 3, 2, channels_last=True)]
FILTERS = {"filters": (2, 4), "offsets": (1, 2), "wide": (2, 4096)}


def pixels(**changes):
    fields = {"states": ["port.observation"], "first": 2, "image": PICTURE[1]["image"], "value": 0.5}
    return "pixels", [], fields | changes


def conv(node, channels, height, width, size, weights="filters"):
    window = {"size": size, "stride": 1}
    planes = image("", channels, height, width)["image"]
    return "conv", [node], {"states": [weights, "offsets"], "image": planes, "window": window}


def seeing(build_dir, folder, nodes):
    rng = np.random.default_rng(0)
    states = [
        MEMORY | {"name": k, "rows": rows, "cols": cols, "weights": True}
        for k, (rows, cols) in FILTERS.items()
    ]
    policy = blank(build_dir, folder, PICTURE).with_act(nodes, [MEMORY, *states])
    return policy.with_tensors({name: rng.integers(-3, 4, shape) for name, shape in FILTERS.items()})


def test_image_ops_and_state_may_be_used_in_any_way(build_dir, bin_dir, tmp_path):
    recall = gather(port="port.memory")
    graphs = {
        "cut": [pixels(), cut(0, 5, SIZE)],
        "regrouped": [
            pixels(),
            conv(0, 4, 3, 1, 1),
            conv(0, 1, 4, 3, 2),
            ("relu", [2]),
            cut(3, 3, 6),
            ("add", [1, 4]),
            read("offsets"),
            ("concat", [6, 5]),
            cut(7, 1, SIZE),
        ],
        "of_state": [
            recall,
            conv(0, 1, 2, 2, 2),
            ("concat", [1, 1]),
            ("scatter", [2], REMEMBER[2]),
            widen(0),
        ],
        "kept": [recall, REMEMBER, widen(0)],
    }
    exports = Exports(
        bin_dir, tmp_path, {name: seeing(build_dir, tmp_path, nodes) for name, nodes in graphs.items()}
    )
    row = np.float32(np.random.default_rng(1).integers(256, size=(1, 14)))
    for name, file in exports.policies.items():
        onnx.checker.check_model(tmp_path / f"{name}.onnx", full_check=True)
        policy = file.load()
        state = {"state": row[:, -SIZE:]} if policy.state_size else {}
        expected = [each.tolist() for each in policy.predict(row, state.get("state")) if each is not None]
        found = open_onnx(tmp_path / f"{name}.onnx").run(None, {"observation": row} | state)
        assert [each.tolist() for each in found] == expected and np.any(expected)
        assert exports.library[f"{name}_self_test"]() == 0


def with_field(node, **fields):
    return node[0], node[1], node[2] | fields


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ([gather(1, SIZE)], 'cannot use this "gather"'),
        ([pixels(first=1), cut(0, 0, SIZE)], 'cannot use this "pixels"'),
        ([pixels(states=["port.memory"], first=0), cut(0, 0, SIZE)], 'cannot use this "pixels"'),
        ([pixels(image=image("", 2, 3, 2)["image"]), cut(0, 0, SIZE)], 'cannot use this "pixels"'),
        (
            [gather(0, 1, "port.key"), ("pixels", [0], pixels()[2]), cut(1, 0, SIZE)],
            'cannot use this "pixels"',
        ),
        ([pixels(image=image("", 9, 3, 2)["image"]), cut(0, 0, SIZE)], "do not fit"),
        ([pixels(image={"frames": 1}), cut(0, 0, SIZE)], "image or window is malformed"),
        ([pixels(), with_field(conv(0, 1, 4, 3, 2), window={"size": 2, "stride": 0})], "do not fit"),
        ([pixels(), with_field(conv(0, 1, 4, 3, 2), window={"size": 2, "stride": 2**32 + 1})], "malformed"),
        (
            [pixels(), cut(0, 0, 1200**2), conv(1, 1, 1200, 1200, 64, "wide"), cut(2, 0, SIZE)],
            "multiplications",
        ),
    ],
)
def test_a_file_that_misuses_an_image_is_refused(build_dir, tmp_path, nodes, reason):
    with pytest.raises(fastrl.InputError, match=reason):
        seeing(build_dir, tmp_path, nodes).load()
