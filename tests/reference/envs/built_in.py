"""fastrl's built-in envs, driven from Python through env_bridge.c."""

import ctypes
import functools

import numpy as np

TERMINATED, TRUNCATED, UNSTABLE = 1, 2, 4
NO_TIME_LIMIT = -1
MAX_ACTION_SIZE = 1024


class Spaces(ctypes.Structure):
    _fields_ = [
        *(
            (name, ctypes.c_int)
            for name in ["observation_size", "critic_only_size", "mask_size", "pixel_size"]
        ),
        *((name, ctypes.c_int) for name in ["kind", "size", "count", "start"]),
        *((name, ctypes.c_float * MAX_ACTION_SIZE) for name in ["low", "high"]),
    ]


class Transforms(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ["max_episode_steps", "action_repeat", "frame_stack"]),
        ("atari", ctypes.c_uint64 * 3),  # stays off
    )


@functools.cache
def load_bridge(build_dir):
    library = ctypes.CDLL(build_dir / "tests/reference/envs/libfrl_env_bridge.so")
    handle, slot = ctypes.c_void_p, ctypes.c_int
    floats, octets = np.ctypeslib.ndpointer(np.float32), np.ctypeslib.ndpointer(np.uint8)
    for name, result, arguments in [
        ("open", handle, [ctypes.c_char_p, ctypes.c_int, ctypes.POINTER(Transforms)]),
        ("close", None, [handle]),
        ("error", ctypes.c_char_p, []),
        ("listed", ctypes.c_char_p, [ctypes.c_size_t]),
        ("spaces", ctypes.POINTER(Spaces), [handle]),
        ("time_limit", ctypes.c_int, [handle]),
        ("state_bytes", ctypes.c_size_t, [handle]),
        ("save", None, [handle, slot, octets]),
        ("restore", None, [handle, slot, octets]),
        ("reset", ctypes.c_bool, [handle, slot, floats]),
        ("step", ctypes.c_bool, [handle, floats, floats, floats, octets]),
    ]:
        function = getattr(library, f"frl_env_bridge_{name}")
        function.restype, function.argtypes = result, arguments
        setattr(library, name, function)
    return library


class BuiltIn:
    def __init__(self, build_dir, monkeypatch, env_id, slots=1, **transforms):
        monkeypatch.setenv("FASTRL_MODELS_DIR", str(build_dir / "share/fastrl/models"))
        self.bridge = load_bridge(build_dir)
        self.handle = self.bridge.open(env_id.encode(), slots, Transforms(**transforms))
        assert self.handle, self.bridge.error()
        self.slots = slots
        self.spaces = self.bridge.spaces(self.handle).contents
        self.time_limit = self.bridge.time_limit(self.handle)

    def close(self):
        self.bridge.close(self.handle)

    def reset(self, slot=0):
        observation = np.zeros(self.spaces.observation_size, np.float32)
        assert self.bridge.reset(self.handle, slot, observation), self.bridge.error()
        return observation

    def step(self, actions):
        """Observations, rewards and flags, with a row for each slot."""
        results = (
            np.zeros((self.slots, self.spaces.observation_size), np.float32),
            np.zeros(self.slots, np.float32),
            np.zeros(self.slots, np.uint8),
        )
        assert self.bridge.step(self.handle, np.array(actions, np.float32), *results), self.bridge.error()
        return results

    def state(self, slot=0):
        """The slot's saved state, read as doubles."""
        state = np.zeros(self.bridge.state_bytes(self.handle) // 8 + 1)
        self.bridge.save(self.handle, slot, state.view(np.uint8))
        return state

    def restore(self, *parts):
        """Replaces the start of slot 0's saved state."""
        state, start = self.state(), np.concatenate([np.ravel(part) for part in parts])
        state[: len(start)] = start
        self.bridge.restore(self.handle, 0, state.view(np.uint8))


def motion_in(saved, inner):
    """The part of a bare env's saved state that Gymnasium's env `inner` draws at a reset."""
    if hasattr(inner, "model"):
        return saved[1 : 1 + inner.model.nq + inner.model.nv]  # after the time
    return saved[: len(inner.state)]


def start_from(saved, inner):
    """Puts Gymnasium's env, just reset, in a bare env's saved state, and gives its observation."""
    if hasattr(inner, "model"):
        inner.set_state(*np.split(motion_in(saved, inner), [inner.model.nq]))
    else:
        inner.state = motion_in(saved, inner)
    observe = getattr(inner, "_get_obs", None) or getattr(inner, "_get_ob", lambda: inner.state)
    return observe().astype(np.float32)
