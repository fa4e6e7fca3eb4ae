"""The export command, and what its files offer besides the action."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from export_policies import STRICT, PolicyFile, check_call, part, spaces_of

AWKWARD = ['say "hi" \\', "*/ #error /*", "what??/", "é角\U0001f916" + "7", "%s%n policy_x $x"]
ENV = 'one\ntwo "??)*/ \\'
CHOICE = {"kind": "discrete", "count": 3, "start": -1}
BOX = {"kind": "box", "low": [0, -100], "high": [1, 300]}


@pytest.fixture
def make(build_dir, client):
    def make(action=BOX, parts=3, masked=False, name="p.safetensors", **job):
        spaces = spaces_of(parts, action, masked, job.get("frame_stack", 1))
        policy = PolicyFile.untrained(build_dir, client.cwd, {"algo": "ppo", "net_arch": [8]} | job, spaces)
        policy = policy.scrambled(np.random.default_rng(list(name.encode())))
        policy.write(client.cwd / name)
        return policy

    return make


def export(client, form, out, *more):
    return client.json("export", "p.safetensors", "--format", form, "--out", out, *more)


def compile_and_run(client, *words):
    check_call(*words, *STRICT, "-o", "program", cwd=client.cwd)
    return subprocess.run([client.cwd / "program"], capture_output=True, encoding="utf-8", check=False)


def test_the_snippets_of_the_manual_run(client, source_dir, bin_dir):
    page = (source_dir / "docs/export.md").read_text()
    snippets = re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert [language for language, _ in snippets] == ["sh", "python", "c", "sh"]
    train, play, robot, build = (text for _, text in snippets)
    options = {"cwd": client.cwd, "env": client.env | {"PATH": f"{bin_dir}:{os.environ['PATH']}"}}

    assert re.search(r"observation +size 4, raw\n", check_call("sh", "-ec", train, **options))
    assert float(check_call(sys.executable, "-c", play, **options)) > 150  # random actions get about 20
    (client.cwd / "robot.c").write_text(robot)
    assert check_call("sh", "-ec", build, **options) == "action = 1\n8 of 8 test vectors agree\n"


def test_names_stay_text(client, make):
    parts = [part(name) for name in AWKWARD[:-1]] + [part(AWKWARD[-1], 1, 2, count=3, start=0)]
    policy = make(BOX | {"names": AWKWARD[:2]}, parts, frame_stack=2, action_repeat=3).with_metadata(env=ENV)
    policy.write(client.cwd / "p.safetensors")
    frame = [*AWKWARD[:-1], AWKWARD[-1] + "[0][0]", AWKWARD[-1] + "[0][1]"]
    names = [f"{name}@t-1" for name in frame] + frame

    assert export(client, "onnx", "p.onnx") == {
        "path": str(client.cwd / "p.onnx"),
        "format": "onnx",
        "bytes": (client.cwd / "p.onnx").stat().st_size,
        "observation_size": 12,
        "pixel_bytes": 0,
        "images": [],
        "state_size": 0,
        "mask_size": 0,
        "action_size": 2,
        "frame_stack": 2,
        "action_repeat": 3,
        "observation_names": names,
        "action_names": AWKWARD[:2],
    }
    metadata = {entry.key: entry.value for entry in onnx.load(client.cwd / "p.onnx").metadata_props}
    assert json.loads(metadata.pop("observation_names")) == names
    assert json.loads(metadata.pop("action_names")) == AWKWARD[:2]
    inherited = {key: policy.metadata[key] for key in ("algo", "env", "spaces", "transforms")}
    assert metadata == {"format": "fastrl-export", "format_version": "1"} | inherited

    export(client, "c", "p.h")
    assert (client.cwd / "p.h").read_bytes().isascii()
    (client.cwd / "names.c").write_text("""
        #include <stdio.h>
        #include "p.h"
        int main(void) {
            for (int i = 0; i < POLICY_OBSERVATION_SIZE; i++) printf("%s|", policy_observation_names[i]);
            for (int i = 0; i < POLICY_ACTION_SIZE; i++) printf("%s|", policy_action_names[i]);
            printf("%s|%s|%s|", POLICY_ENV, POLICY_ALGO, POLICY_ACTION_KIND);
            printf("%d|%d", POLICY_FRAME_STACK, POLICY_ACTION_REPEAT);
        }""")
    printed = compile_and_run(client, "gcc", "-std=c99", "names.c").stdout
    assert printed.split("|") == [*names, *AWKWARD[:2], ENV, "ppo", "box", "2", "3"]


def test_unnamed_numbers_get_their_indices(client, make):
    make({"kind": "multi_binary", "size": 2, "shape": [2, 1]}, 2)
    facts = export(client, "onnx", "p.onnx")
    assert facts["observation_names"] == ["observation[0]", "observation[1]"]
    assert facts["action_names"] == ["action[0][0]", "action[1][0]"]


def test_c_compiled_alone_serves_a_cpp_program(client, make):
    make(CHOICE, masked=True)
    assert export(client, "c", "walk.c", "--prefix", "Walk2")["mask_size"] == 3
    check_call("gcc", "-std=c99", *STRICT, "-c", "walk.c", cwd=client.cwd)
    symbols = check_call("nm", "--defined-only", "--format=just-symbols", client.cwd / "walk.o").split()
    assert [name for name in symbols if not name.startswith(("Walk2_", "."))] == []
    (client.cwd / "main.cpp").write_text("""
        #define WALK2_DECLARATIONS_ONLY
        #include "walk.c"
        #include "walk.c"
        int main() {
            float observation[WALK2_OBSERVATION_SIZE] = {}, mask[WALK2_MASK_SIZE] = {1, 0, 0}, action;
            Walk2_act(observation, mask, &action);
            return Walk2_self_test() + (action != -1.0f);
        }""")
    assert compile_and_run(client, "g++", "main.cpp", "walk.o").returncode == 0


def test_two_policies_cannot_share_a_prefix_unnoticed(client, make):
    for name in ("one", "two"):
        make(name=name)
        client.run("export", name, "--format", "c", "--out", f"{name}.h")
    words = ["gcc", "-fsyntax-only", "-include", "one.h", "two.h"]
    done = subprocess.run(words, cwd=client.cwd, capture_output=True, text=True, check=False)
    assert 'error: #error "another policy has this prefix' in done.stderr


@pytest.mark.parametrize(("action", "fault"), [(BOX, "1.01f *"), (CHOICE, "-")])
def test_the_self_test_notices_wrong_arithmetic(client, make, action, fault):
    make(action)
    export(client, "c", "p.c")
    source = client.cwd / "p.c"
    source.write_text(source.read_text().replace("return -sign * m", f"return {fault} -sign * m"))
    done = compile_and_run(client, "gcc", "-DPOLICY_MAIN", "p.c")
    assert done.returncode == 1
    assert re.fullmatch(r"[0-2] of 8 test vectors agree\n", done.stdout)


@pytest.mark.parametrize("activation", ["tanh", "elu"])
def test_layers_vectorise_and_need_only_the_stated_stack(client, make, activation):
    make(net_arch=[64, 64, 64], activation_fn=activation)
    export(client, "c", "p.c")
    source = (client.cwd / "p.c").read_text()
    scratch = int(re.search(r"POLICY_SCRATCH_BYTES (\d+)", source)[1])
    assert scratch == 2 * 64 * 4

    check_call("gcc", "-O3", "-fopt-info-vec-optimized=vectorised", "-c", "p.c", cwd=client.cwd)
    vectorised = {int(line) for line in re.findall(r"p\.c:(\d+):", (client.cwd / "vectorised").read_text())}
    lines = source.splitlines()
    heavy = {n for n, line in enumerate(lines) if re.search(rf"\+= .*k \* 64|= policy_{activation}\(v", line)}
    assert len(heavy) == 6
    assert [n for n in heavy if not vectorised & {n - 1, n}] == []

    cortex_m4 = ["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-ffreestanding", "-nostdinc"]
    check_call("clang", *cortex_m4, "-Os", "-fstack-usage", "-c", "p.c", cwd=client.cwd)
    assert int(re.search(r"policy_act\t(\d+)\tstatic", (client.cwd / "p.su").read_text())[1]) <= scratch + 128
    assert check_call("nm", "--undefined-only", client.cwd / "p.o") == ""


@pytest.mark.sanitized
@pytest.mark.parametrize("form", ["onnx", "c"])
def test_an_export_is_the_same_each_time(client, source_dir, form):
    run = source_dir / "tests/fixtures/v1/data/runs/1"
    (client.cwd / "second").write_text("an older export")
    (client.cwd / "link").symlink_to("second")
    client.run("export", run, "--format", form, "--out", "first")
    client.run("export", run / "policy.safetensors", "--format", form, "--out", "link")
    assert (client.cwd / "first").read_bytes() == (client.cwd / "second").read_bytes()
    assert sorted(path.name for path in client.cwd.iterdir()) == ["first", "link", "second"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("p --out x", "--format is missing"),
        ("p --format c", "--out is missing; add --out policy.c"),
        ("p --format tflite --out x", 'unknown format "tflite"; use --format onnx or --format c'),
        ("p --format onnx --out x --prefix a", "--prefix names C symbols"),
        ("p --format c --out x --prefix 2a", 'the prefix "2a" cannot start a C name'),
        ("p --format c --out x --prefix a%s", "cannot start a C name"),
        ("p --format c --out x --prefix " + "a" * 32, "use up to 31 letters"),
        ("p --format c --out x --prefix a_", "two underscores"),
        ("absent --format c --out x", "export takes a run directory"),
        ("x --format c --out y", "x: "),
        ("p --format c --out p", "would replace the weights in p"),
        ("p --format onnx --out link", "would replace the weights in link"),
        ("link --format onnx --out run/../p", "would replace the weights"),
        ("run --format onnx --out run/policy.safetensors", "would replace the weights"),
        ("linked_run --format onnx --out p", "would replace the weights"),
        ("p --format c --out run", "run is not a plain file; give --out a name such as policy.c"),
        ("p --format c --out new/", "new/ is not a plain file"),
        ("p --format c --out pipe", "pipe is not a plain file"),
        ("p --format c --out absent/x", "absent/x: No such file or directory"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(client, make, words, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in client.cwd.rglob("*")}

    (client.cwd / "run").mkdir()
    make(name="p").write(client.cwd / "run/policy.safetensors")
    (client.cwd / "x").write_text("an older export")
    (client.cwd / "link").symlink_to("p")
    (client.cwd / "linked_run").mkdir()
    (client.cwd / "linked_run/policy.safetensors").symlink_to("../p")
    os.mkfifo(client.cwd / "pipe")
    before = contents()
    assert message in client.refusal("export", *words.split())
    assert contents() == before


def test_a_policy_that_overflows_gets_no_test_vectors(client, make):
    policy = make(CHOICE, activation_fn="relu")
    huge = {name: 1e30 * tensor for name, tensor in policy.tensors.items()}
    policy.with_tensors(huge).write(client.cwd / "p")
    assert "is not finite" in client.refusal("export", "p", "--format", "c", "--out", "x")
