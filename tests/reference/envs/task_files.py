"""Task files for the tests' crab, and MuJoCo's Python on the same model."""

import json
from contextlib import ExitStack, closing

import mujoco
import numpy as np
import pytest
from built_in import BuiltIn


class Tasks:
    def __init__(self, build_dir, source_dir, monkeypatch, folder, stack):
        self.open_env = lambda path: stack.enter_context(closing(BuiltIn(build_dir, monkeypatch, str(path))))
        self.crab = (source_dir / "tests/fixtures/task/crab.xml").read_text()
        self.folder = folder

    def open(self, xml=None, **keys):
        """An env of these keys, and what a task needs beside them."""
        (self.folder / "model.xml").write_text(xml or self.crab)
        needed = {"version": 1, "model": "model.xml", "keyframe": "crouch", "rewards": {"none": 0}}
        (self.folder / "task.json").write_text(json.dumps(needed | keys, indent=1))
        return self.open_env(self.folder / "task.json")


def crouching(model):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return data


def assert_terms(observation, expected):
    """`expected` has each term's value under its expression."""
    sizes = [np.size(value) for value in expected.values()]
    assert sum(sizes) == len(observation)
    for (text, value), ours in zip(expected.items(), np.split(observation, np.cumsum(sizes)), strict=False):
        np.testing.assert_allclose(ours, np.ravel(value).astype(float), rtol=2e-6, atol=1e-7, err_msg=text)


def numbered(expressions):
    return {f"term{i}": text for i, text in enumerate(expressions)}


@pytest.fixture(name="tasks")
def tasks_fixture(build_dir, source_dir, monkeypatch, tmp_path):
    with ExitStack() as stack:
        yield Tasks(build_dir, source_dir, monkeypatch, tmp_path, stack)
