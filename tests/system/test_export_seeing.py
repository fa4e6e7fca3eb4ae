"""Exports of policies with images or recurrent layers act as `predict` does, over whole episodes."""

import ctypes
import re

import numpy as np
import onnx
import pytest
from export_policies import STRICT, Exports, check_call, open_onnx
from seeing_policies import ENVS, KINDS, STEPS
from trainer_probe import pointer


@pytest.fixture(scope="module")
def exports(build_dir, bin_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return Exports(bin_dir, folder, {name: kind.file(build_dir, folder) for name, kind in KINDS.items()})


def step_onnx(exports, name, episodes):
    session = open_onnx(exports.folder / f"{name}.onnx")
    is_one_image = len(episodes.kind.visible) == 1 and "image" in episodes.kind.visible[0]

    def step(number, state):
        observation = np.float32(episodes.batch(number)) if is_one_image else episodes.flat(number)
        inputs = {"observation": observation}
        if episodes.kind.masked:
            inputs["action_mask"] = np.float32(episodes.masks[number])
        if not state.size:
            return session.run(["action"], inputs)[0], state
        return session.run(["action", "next_state"], inputs | {"state": state})

    return step


def step_c(exports, name, episodes):
    kind = episodes.kind

    def step(number, state):
        stacks = episodes.stacks(number).values()
        numbers = [each.reshape(ENVS, kind.frames, -1) for each in stacks if each.dtype != np.uint8]
        images = [each.reshape(ENVS, -1) for each in stacks if each.dtype == np.uint8]
        arguments = [np.concatenate(numbers, axis=2, dtype=np.float32)] if numbers else []
        arguments += [np.hstack(images)] if images else []
        arguments += [np.float32(episodes.masks[number])] if kind.masked else []
        arguments += [state] if state.size else []
        actions = np.empty((ENVS, 1 if kind.action else 2), np.float32)
        for rows in zip(*map(np.ascontiguousarray, arguments), actions, strict=True):
            exports.library[f"{name}_act"](*map(pointer, rows))
        return actions.squeeze(), state

    return step


@pytest.mark.parametrize("stepper", [step_onnx, step_c])
@pytest.mark.parametrize("name", KINDS)
def test_an_export_plays_episodes_as_fastrl_does(exports, name, stepper):
    policy = exports.policies[name].load()
    episodes = KINDS[name].episodes()
    actions, states = episodes.predicted(policy)
    assert len(np.unique(actions)) >= (3 if KINDS[name].action else STEPS * ENVS)
    step = stepper(exports, name, episodes)
    state = np.zeros((ENVS, policy.state_size), np.float32)
    for number in range(STEPS):
        state[episodes.starts[number]] = 0
        action, state = step(number, state)
        np.testing.assert_allclose(action, actions[number], atol=2e-5 * 20)
        np.testing.assert_allclose(state, states[number], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("first", {"observation": [3, 9, 11]}),
        ("last", {"observation": [9, 11, 3]}),
        ("grey_stack", {"observation": [4, 9, 7], "action_mask": [4]}),
        ("own_stack", {"observation": [2, 2, 7, 5, 3]}),
        ("cnn_lstm", {"observation": [9, 11, 3], "state": [20]}),
        ("everything", {"observation": [2 * (2 + 154 + 1 + 45 + 3)], "action_mask": [4], "state": [10]}),
    ],
)
def test_a_model_is_valid_and_convolves(exports, name, inputs):
    model = onnx.load(exports.folder / f"{name}.onnx")
    onnx.checker.check_model(model, full_check=True)
    shapes = {each.name: each.type.tensor_type.shape.dim[1:] for each in model.graph.input}
    assert {key: [axis.dim_value for axis in shape] for key, shape in shapes.items()} == inputs
    assert [each.name for each in model.graph.output] == ["action", "next_state"][: 1 + ("state" in inputs)]
    assert " ".join(node.op_type for node in model.graph.node).count("Conv Relu") == 2


def test_every_self_test_passes(exports):
    assert [name for name in KINDS if exports.library[f"{name}_self_test"]()] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"\n        state\[i\] = v", "\n        state[i] = 0.99f * v"),
        (r"\(float\)pixels", "(float)(signed char)pixels"),
    ],
)
def test_the_self_test_notices_a_wrong_state_or_pixel(exports, tmp_path, old, new):
    source, count = re.subn(old, new, (exports.folder / "cnn_lstm.h").read_text())
    assert count == 1
    check_call("gcc", "-xc", "-", "-shared", "-fPIC", "-o", tmp_path / "wrong.so", input=source)
    assert ctypes.CDLL(tmp_path / "wrong.so").cnn_lstm_self_test() >= 7


def test_the_c_file_says_where_each_image_lies_and_can_keep_off_the_stack(exports, tmp_path):
    source = r"""
        #define EVERYTHING_SCRATCH_STORAGE static
        #include "everything.h"
        #include <stdio.h>
        int main(void) {
            const struct everything_image *at = everything_images;
            for (; at < everything_images + EVERYTHING_IMAGE_COUNT; at++)
                printf("%s %d %d %d %d %d %d, ", at->name, at->first, at->frames, at->channels, at->height,
                       at->width, at->channels_last);
            printf("%d %d ", EVERYTHING_PIXEL_BYTES, EVERYTHING_STATE_SIZE);
            printf("%s", everything_observation_names[3]);
            return everything_self_test();
        }"""
    check_call("gcc", "-xc", "-", *STRICT, "-I", exports.folder, "-o", tmp_path / "main", input=source)
    assert check_call(tmp_path / "main") == "far 0 2 2 7 11 1, near 308 2 1 9 5 0, 398 10 speed[0]@t-1"


@pytest.mark.parametrize("compiler", ["clang -std=c99", "g++ -xc++ -std=c++11"])
def test_other_compilers_have_no_warning(exports, compiler):
    check_call(*compiler.split(), *STRICT, "-fsyntax-only", exports.source)


def test_the_report_has_images_and_state(exports, client):
    words = ("export", exports.folder / "everything.safetensors", "--format", "onnx", "--out", "out")
    report = client.json(*words)
    assert (report["observation_size"], report["pixel_bytes"], report["state_size"]) == (12, 398, 10)
    assert report["images"] == [
        {"name": "far", "shape": [7, 11, 2], "channels_last": True},
        {"name": "near", "shape": [1, 9, 5], "channels_last": False},
    ]
