"""fastrl's trainer, driven from Python through trainer_probe.c."""

import ctypes
import json

import gymnasium as gym
import image_rows
import numpy as np

TERMINATED, TRUNCATED = 1, 2
BEFORE_UPDATE = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)
ARRAYS = ("observations", "actions", "log_probs", "rewards", "flags", "final_observations")


class Error(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char * 4096))


class Chunk(ctypes.Structure):
    _fields_ = (
        ("round", ctypes.c_int64),
        *((name, ctypes.c_int) for name in ("first_slot", "slots", "steps", "ends")),
        ("restarted", ctypes.c_bool),
        *((name, ctypes.c_void_p) for name in ARRAYS),
        ("env_totals", ctypes.c_void_p * 2),
        ("state_size", ctypes.c_int),
        ("states", ctypes.c_void_p),
    )


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def describe_spaces(observation_size, actions, discrete):
    """`actions` is the number of choices, the size of a box that spans [-1, 1], or a policy file's JSON.

    `observation_size` may be such JSON too, or a Gymnasium space.
    """
    if isinstance(observation_size, gym.Space):
        observation_size = image_rows.describe(observation_size)
    observation = {"kind": "box", "size": observation_size}
    if isinstance(observation_size, dict):
        observation = observation_size
    if discrete:
        actions = {"kind": "discrete", "count": actions, "start": 0}
    elif isinstance(actions, int):
        actions = {"kind": "box", "low": [-1] * actions, "high": [1] * actions}
    return json.dumps({"observation": observation, "action": actions}).encode()


class Trainer:
    def __init__(self, build_dir, job, observation_size, actions, discrete=False):
        self.library = ctypes.CDLL(str(build_dir / "tests" / "trainer_probe.so"))
        for function in (self.library.frl_trainer_learn, self.library.probe_shape):
            function.restype = ctypes.c_bool
        self.library.probe_create.restype = ctypes.c_void_p
        self.library.probe_is_valuing.restype = ctypes.c_bool
        self.before_update = lambda: None
        self.hook = BEFORE_UPDATE(self.is_cancelled)
        self.handle = None
        self.round = 0
        self.space = observation_size if isinstance(observation_size, gym.Space) else None
        error = Error()
        text = json.dumps({"env": "probe", **job}).encode()
        spaces = describe_spaces(observation_size, actions, discrete)
        handle = self.library.probe_create(text, spaces, self.hook, ctypes.byref(error))
        assert handle, error.message
        self.handle = ctypes.c_void_p(handle)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.library.frl_trainer_destroy(self.handle)

    def read(self, name, gradient=False):
        """A state as [members, rows, cols]."""
        shape = (ctypes.c_int * 3)()
        assert self.library.probe_shape(self.handle, name.encode(), shape), name
        data = np.empty(tuple(shape), np.float32)
        self.library.probe_read(self.handle, name.encode(), gradient, pointer(data))
        return data

    def write(self, name, data):
        data = np.ascontiguousarray(data, np.float32).reshape(self.read(name).shape)
        self.library.probe_write(self.handle, name.encode(), pointer(data))

    def is_cancelled(self, _context):
        if self.handle and not self.library.probe_is_valuing(self.handle):
            return self.before_update() is not None
        return False

    def rows(self, observations):
        """A trainer that was given a Gymnasium space takes observations as that space has them."""
        return observations if self.space is None else image_rows.pack(self.space, observations)

    def act(self, observations, keys, size):
        """After a round: the best actions, and drawn ones as stored, with their log-probabilities."""
        rows = len(keys)
        results = [np.empty(shape, np.float32) for shape in ((rows, size), (rows, size), rows)]
        observations = self.rows(observations)
        self.library.probe_act(self.handle, rows, *map(pointer, (observations, keys, *results)))
        return results

    def policy_file(self):
        self.library.probe_policy_file.restype = ctypes.c_size_t
        data = ctypes.create_string_buffer(self.library.probe_policy_file(self.handle, None))
        self.library.probe_policy_file(self.handle, data)
        return data.raw

    def normals(self, keys, cols):
        noise = np.empty((len(keys), cols), np.float32)
        self.library.probe_normals(pointer(keys), len(keys), cols, pointer(noise))
        return noise

    def indices(self, run, first_row, rows, filled):
        indices = np.empty(rows, np.int32)
        self.library.probe_indices(self.handle, run, first_row, rows, filled, pointer(indices))
        return indices

    def noise(self, run, which, rows, cols, uniform=False):
        noise = np.empty((rows, cols), np.float32)
        self.library.probe_noise(self.handle, run, which, rows, cols, uniform, pointer(noise))
        return noise

    def dropout_masks(self, run, which, shape, rate):
        """Ones for the units that stay, as [members, rows, cols]."""
        kept = np.empty(shape, np.float32)
        sizes = (ctypes.c_int * 3)(*shape)
        self.library.probe_dropout(self.handle, run, which, sizes, ctypes.c_double(rate), pointer(kept))
        return kept

    def learn(self, **arrays):
        """Learns one round from the arrays of core/replay/chunk.h."""
        arrays |= {name: self.rows(arrays[name]) for name in ("observations", "final_observations")}
        packed = [np.ascontiguousarray(arrays[n], np.uint8 if n == "flags" else np.float32) for n in ARRAYS]
        steps, slots = np.shape(arrays["flags"])
        chunk = Chunk(self.round, 0, slots, steps, len(packed[-1]), False, *map(pointer, packed))
        if "states" in arrays:
            states = np.ascontiguousarray(arrays["states"], np.float32)
            chunk.state_size, chunk.states = states.shape[-1], pointer(states)
        self.learn_round(ctypes.byref(chunk))

    def learn_round(self, chunk=None):
        """An offline job's round has no chunk."""
        error = Error()
        learnt = self.library.frl_trainer_learn(self.handle, chunk, chunk is not None, ctypes.byref(error))
        assert learnt, error.message
        self.round += 1


class TransposingTrainer(Trainer):
    """gSDE's log_std is [features, actions] in SB3, and [actions, features] here."""

    def __init__(self, build_dir, job, observation_size, actions, discrete=False):
        super().__init__(build_dir, job, observation_size, actions, discrete)
        self.actions = actions

    def read(self, name, gradient=False):
        data = super().read(name, gradient)
        return data.reshape(self.actions, -1).T.reshape(data.shape) if name == "log_std" else data

    def write(self, name, data):
        super().write(name, data.reshape(-1, self.actions).T if name == "log_std" else data)
