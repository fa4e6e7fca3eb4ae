"""Simulators in a shared library."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from bench.env_driver import TRUNCATED
from bridge_rig import failure, refusal
from client_process import job_flags
from run_outcomes import curves, outcome

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
ODD = Path(__file__).with_name("odd_plugin.c")


@pytest.fixture(scope="module")
def build(build_dir, tmp_path_factory):
    def build(source, *flags, compiler=("cc", "-std=c99")):
        library = tmp_path_factory.mktemp("plug in") / "libodd.so"
        common = ["-shared", "-fPIC", "-fvisibility=hidden", f"-I{build_dir}/include"]
        subprocess.run([*compiler, *STRICT, *common, *flags, source, "-o", library], check=True)
        return f"plugin:{library}"

    return build


@pytest.fixture(scope="module")
def odd(build):
    return build(ODD)


@pytest.fixture(scope="module")
def ferry(source_dir, build_dir, tmp_path_factory):
    """The example's folder after the commands of the docs, which use the header as it is installed."""
    folder = tmp_path_factory.mktemp("ferry")
    shutil.copytree(source_dir / "examples/plugin", folder / "examples/plugin")
    commands = (source_dir / "docs/plugins.md").read_text().split("```sh\n")[1].split("```")[0]
    variables = {"PREFIX": str(build_dir), "PATH": f"{build_dir}/bin:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", commands], cwd=folder, env=os.environ | variables, check=True, timeout=300)
    return folder / "examples/plugin"


def test_the_example_learns(ferry, client):
    last = {name: float(value) for name, _, value in curves(ferry / "run")}
    assert last["eval/success_rate"] >= 0.9 and last["eval/reward/progress"] > 1 > 0 > last["reward/fuel"]
    assert client.json("eval", ferry / "run", "--episodes", "50", "--seed", "9")["eval_return_mean"] > 6


def test_the_example_resumes_to_the_same_bits(ferry, client):
    def train(out, **settings):
        job = {
            "n_steps": 16,
            "batch_size": 64,
            "threads": 1,
            "eval_episodes": 0,
            "action_repeat": 2,
        } | settings
        client.run("train", ferry / "ferry.yaml", *job_flags(job), "--out", out)

    train("straight", steps=2048, actors=1)
    train("stopped", steps=1024, actors=2)
    train("stopped", steps=2048, actors=2)
    assert "resumed from the checkpoint" in (client.cwd / "stopped/log").read_text()
    assert outcome(client.cwd / "stopped")[0] == outcome(client.cwd / "straight")[0]


def test_the_example_refuses_its_own_bad_input(ferry, client):
    said = client.refusal("check", ferry / "ferry.yaml", "--set", "env_kwargs.current=2")
    assert said.endswith("plugin:libferry.so: current is 2; the engines can stem 0 to 1 m/s")


@pytest.mark.sanitized
def test_prints_and_failures_of_a_plugin_reach_the_right_places(odd, client):
    job = {"algo": "ppo", "env": odd, "steps": 64, "n_steps": 64, "env_kwargs": {"masked": True}}
    assert client.json("train", *job_flags(job), "--out", "run")["eval_return_mean"] == 5
    assert client.json("eval", "run")["eval_return_mean"] == 5
    _, said = client.run("train", *job_flags(job | {"env_kwargs": {"mistake": "step"}}), status=1)
    assert "plugin:libodd.so, step 1: the solver gave 7" in said


@pytest.mark.parametrize(
    ("kind", "name", "size", "mask"),
    [
        (0, "box", 2, []),
        (1, "discrete", 1, [1, 0, 1]),
        (2, "multi_discrete", 2, [1, 0] * 3),
        (3, "multi_binary", 2, [1, 0] * 2),
    ],
)
def test_every_kind_of_action(drive, odd, kind, name, size, mask):
    driver = drive(odd, {"kind": kind, "size": size, "masked": bool(mask)}, slots=2)
    assert driver.spaces()["action"]["kind"] == name
    for first, second, flags in [(0, 1, [0, TRUNCATED]), (1, 0, [0, 0])]:
        driver.step([[first], [second]])
        assert driver.observations.tolist() == [[*[action] * size, 0, 1, *mask] for action in (first, second)]
        assert (driver.rewards.tolist(), driver.flags.tolist()) == ([1, 1], flags)
    assert driver.metrics() == {"info/slot": 0.5}


@pytest.mark.parametrize(("order", "channels"), [(0, 1), (1, 1), (2, 3)])
def test_an_image_lies_as_bytes_behind_the_numbers(drive, odd, order, channels):
    driver = drive(odd, {"image": order + 1, "masked": True}, slots=2)
    driver.step(1)
    assert driver.spaces()["observation"]["parts"][1]["image"]["channels"] == channels
    assert driver.observations[:, :6].tolist() == [[1, 0, 1, 1, 0, 1]] * 2
    assert driver.observations[:, 6:].view("u1").tolist() == [
        [*[255] * 6, 0, 0],
        [*range(255, 249, -1), 0, 0],
    ]


def test_integer_actions_are_rounded(drive, odd):
    driver = drive(odd, {"kind": 0, "size": 3, "mistake": "integers"})
    driver.step([-0.6, 0.5, 0.7])
    assert driver.spaces()["action"]["integer"] and driver.observations[0, :3].tolist() == [-1, 0, 1]


def test_the_header_is_also_cpp(drive, build):
    compiler = shutil.which("c++") or shutil.which("clang++")
    if not compiler:
        pytest.skip("no C++ compiler")
    assert drive(build(ODD, compiler=(compiler, "-std=c++11", "-xc++"))).observations.tolist() == [[0, 1, 0]]


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"mistake": "json", "any": [1, "é"]}, 'got {"mistake": "json", "any": [1, "\\u00e9"]}'),
        ({"sise": 1}, 'unknown key "sise"; did you mean "size"?'),
        ({"colour": 1}, 'unknown key "colour"; this env takes mistake, kind, masked, size, image'),
        ({"size": "2"}, '"size" must be a number'),
        ({"mistake": 2}, '"mistake" must be a text; put it in quotes'),
        ({"mistake": "nothing"}, "there is no observation; call `add_observation` in `open`"),
        ({"mistake": "blind"}, "the policy would observe nothing"),
        ({"mistake": "names"}, 'are named "echo"; give each its own name'),
        ({"mistake": "bounds", "kind": 0}, "action 0 spans [-1, nan], which holds no number"),
        ({"mistake": "state"}, "go together; set all or none"),
        ({"mistake": "metric"}, 'cannot add the metric "losses/mine"'),
        ({"mistake": "twin", "image": 1}, 'are named "echo"; give each its own name'),
        ({"mistake": "shape", "image": 1}, 'image "eye" has 0 axes'),
        ({"image": 4}, "`channel_order` is 3"),
        ({"size": 0}, "there is no action"),
        ({"size": 2}, "a discrete action has 1 dimension, not 2"),
        ({"size": 2000, "kind": 0}, "an action may have 1024 dimensions"),
        ({"size": 65, "kind": 2}, "has 65 dimensions"),
        ({"kind": 4}, "no kind of action"),
        ({"kind": 0, "masked": True}, "an action mask needs discrete actions"),
    ],
)
def test_a_bad_declaration_is_refused(drive, odd, kwargs, message):
    said = refusal(lambda: drive(odd, kwargs))
    assert said.startswith("plugin:libodd.so: ") and message in said and "\n" not in said


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("silence", "`open` returned false, and gave no reason"),
        ("late", "only `open` may call `add_action`"),
        ("choice", 'slot 0, step 1: observation "gear", number 0: 6 is not a whole number from 4 to 5'),
    ],
)
def test_a_failure_is_named(drive, odd, mistake, message):
    assert message in failure(lambda: drive(odd, {"mistake": mistake}).step())


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-DVERSION=2", "built for version 2 of the plug-in interface, and this fastrl has 1"),
        ("-DVERSION=0", "set it to FRL_PLUGIN_VERSION"),
        ("-Dfrl_plugin_entry=other", "it has no frl_plugin_entry"),
        ("-Dputs=not_linked", "undefined symbol: not_linked"),
    ],
)
def test_an_unfit_library_is_refused(drive, build, flag, message):
    assert message in refusal(lambda: drive(build(ODD, flag)))


def test_what_is_no_library_is_refused(drive, tmp_path):
    assert f"cannot read {tmp_path}/no.so: No such file" in refusal(lambda: drive(f"plugin:{tmp_path}/no.so"))
    assert "build it with -shared -fPIC" in refusal(lambda: drive(f"plugin:{ODD}"))
