"""Policy files for any job and spaces, with weights of a test's choosing, and their exports at work."""

import ctypes
import json
import subprocess
from dataclasses import dataclass, replace

import fastrl
import numpy as np
import onnxruntime
from dataset_file import Episode, write_dataset
from safetensors.numpy import load, save
from trainer_probe import Trainer, pointer

STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Werror"]


def part(name, *shape, **more):
    return {"name": name, "shape": list(shape), "size": int(np.prod(shape))} | more


def image(name, *shape, channels_last=False):
    """Of two axes it is grey, and of four the env's own stack of frames."""
    frames, *frame = (1, 1, *shape)[-4:]
    channels, height, width = np.roll(frame, channels_last).tolist()
    geometry = {"frames": frames, "channels": channels, "height": height, "width": width}
    return part(name, *shape, image=geometry | {"channels_last": channels_last})


def floats_of(each):
    """That a part takes up in one frame of a row."""
    if "image" not in each:
        return each["size"] * each.get("count", 1)
    frames = each["image"]["frames"]
    return frames * -(-each["size"] // frames // 4)


def choices_of(action):
    """(count, start) for each dimension; nothing for a box."""
    if action["kind"] == "discrete":
        return [(action["count"], action["start"])]
    if action["kind"] == "multi_binary":
        return [(2, 0)] * action["size"]
    return list(zip(action.get("counts", []), action.get("starts", []), strict=True))


def spaces_of(parts, action, masked=False, frames=1):
    """As a policy file has them. A number in place of the parts is a plain vector's size."""
    listed = [part("", parts)] if isinstance(parts, int) else parts
    sizes = [frames * floats_of(each) for each in listed]
    mask_size = masked * sum(count for count, _ in choices_of(action))
    observation = {"kind": "box", "size": sum(sizes) + mask_size, "mask_size": mask_size}
    if listed is parts:
        hidden = sum(size for size, each in zip(sizes, parts, strict=True) if each.get("critic_only"))
        pixels = sum(size for size, each in zip(sizes, parts, strict=True) if "image" in each)
        observation |= {"parts": parts, "critic_only_size": hidden, "pixel_size": pixels}
    return {"observation": observation, "action": action}


@dataclass(frozen=True)
class PolicyFile:
    tensors: dict
    metadata: dict

    @classmethod
    def untrained(cls, build_dir, folder, job, spaces):
        """As the trainer makes it."""
        if job["algo"] in ("bc", "cql", "iql"):
            action = [start for _, start in choices_of(spaces["action"])] or [0] * len(
                spaces["action"]["low"]
            )
            episode = Episode(np.ones((3, spaces["observation"]["size"])), np.array([action] * 2), np.ones(2))
            job = job | {"dataset": write_dataset(folder / "dataset", [episode])}
        with Trainer(build_dir, job, spaces["observation"], spaces["action"]) as trainer:
            data = trainer.policy_file()
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return cls(dict(sorted(load(data).items())), header["__metadata__"])

    def scrambled(self, rng):
        """With weights that leave no term without effect, and a normaliser for observations near 1000."""

        def draw(name, old):
            if name.startswith("action."):
                return old
            if name == "observation.mean":
                return rng.uniform(990, 1010, old.shape)
            if name == "observation.std" or name.endswith("running_var"):
                return rng.uniform(0.3, 3, old.shape)
            if name.endswith((".weight", ".weight_ih", ".weight_hh")):
                return rng.normal(0, 1 if ".norm." in name else 1.2 / np.sqrt(old.shape[1]), old.shape)
            return rng.normal(0, 0.2, old.shape)

        return self.with_tensors({name: draw(name, old) for name, old in self.tensors.items()})

    def with_tensors(self, tensors):
        return replace(self, tensors=self.tensors | {k: np.float32(v) for k, v in tensors.items()})

    def with_metadata(self, **texts):
        return replace(self, metadata=self.metadata | texts)

    def with_act(self, nodes, states=()):
        """The last node is the action. Each is (op, inputs), with further fields as a third item."""
        graph = json.loads(self.metadata["graph"])
        blank = {
            "states": [],
            "members": 1,
            "cols": 0,
            "batched": False,
            "axis": "cols",
            "first": 0,
            "value": 0,
        }
        nodes = [*nodes, ("scatter", [len(nodes) - 1], {"states": ["port.action"]})]
        act = next(program for program in graph["programs"] if program["name"] == "act")
        act["nodes"] = [blank | {"op": op, "inputs": inputs} | dict(*more) for op, inputs, *more in nodes]
        graph["states"] += states
        return self.with_metadata(graph=json.dumps(graph))

    def write(self, path):
        path.write_bytes(save(self.tensors, self.metadata))
        return path

    def act(self, observations, masks=None):
        """By the agent that actors and `eval` run."""
        return self.load().predict(observations, action_mask=None if masks is None else masks != 0)

    def load(self):
        return fastrl.Policy(save(self.tensors, self.metadata))


def open_onnx(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run_onnx(path, observations, masks=None):
    inputs = {"observation": observations} | ({} if masks is None else {"action_mask": masks})
    return open_onnx(path).run(["action"], inputs)[0]


def check_call(*words, **options):
    """Standard output of a command that must succeed."""
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Exports:
    """Both exports of each policy, under its name. The C files share one source file and one library."""

    def __init__(self, bin_dir, folder, policies):
        self.folder = folder
        self.policies = policies
        for name, policy in policies.items():
            export = (bin_dir / "fastrl-client", "export", policy.write(folder / f"{name}.safetensors"))
            check_call(*export, "--format", "onnx", "--out", folder / f"{name}.onnx")
            check_call(*export, "--format", "c", "--out", folder / f"{name}.h", "--prefix", name)
        self.source = folder / "all.c"
        self.source.write_text("".join(f'#include "{name}.h"\n' for name in policies))
        alone = ("-shared", "-fPIC", "-ffreestanding", "-nostdinc", "-nostdlib", "-Wl,--no-undefined")
        flags = ("-std=c99", *STRICT, *alone, "-fno-stack-protector", "-O2")
        check_call("gcc", *flags, self.source, "-o", folder / "all.so")
        self.library = ctypes.CDLL(folder / "all.so")

    def onnx(self, name, observations, masks=None):
        return run_onnx(self.folder / f"{name}.onnx", observations, masks)

    def c(self, name, observations, masks=None):
        """A mask of None in the list is a null pointer."""
        action = json.loads(self.policies[name].metadata["spaces"])["action"]
        actions = np.empty((len(observations), len(choices_of(action) or action["low"])), np.float32)
        act = self.library[f"{name}_act"]
        for row, observation in enumerate(observations):
            mask = [] if masks is None else [None if masks[row] is None else pointer(masks[row])]
            act(pointer(observation), *mask, pointer(actions[row]))
        return actions
