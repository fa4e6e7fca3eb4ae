"""The structs of core/env/plugin/plugin.h and load.h."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Array,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_size_t,
    c_uint8,
    c_uint64,
    c_void_p,
)

VERSION = 1
BOX, DISCRETE, MULTI_DISCRETE, MULTI_BINARY = range(4)
EACH_STEP, EPISODE_SUM, EPISODE_LAST = range(3)
BAD_INPUT, ENV_FAILED = 1, 4  # of frl_code


class Part(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("size", c_int),
        ("count", c_int),
        ("start", c_int),
        ("critic_only", c_bool),
        ("rank", c_int),
        ("shape", POINTER(c_int)),
    )


class Image(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("rank", c_int),
        ("shape", POINTER(c_int)),
        ("channel_order", c_int),
        ("stacked", c_bool),
    )


class Action(Structure):
    _fields_ = (("name", c_char_p), ("low", c_float), ("high", c_float), ("count", c_int), ("start", c_int))


class Env(Structure):
    _fields_ = (
        ("slots", c_int),
        ("data", c_void_p),
        ("action_kind", c_int),
        ("integer_actions", c_bool),
        ("masked", c_bool),
        ("state_bytes", c_size_t),
        ("control_seconds", c_double),
        ("action_rank", c_int),
        ("action_shape", POINTER(c_int)),
        ("add_observation", CFUNCTYPE(None, c_void_p, POINTER(Part))),
        ("add_action", CFUNCTYPE(None, c_void_p, POINTER(Action))),
        ("kwarg_number", c_void_p),
        ("kwarg_text", c_void_p),
        ("kwargs_json", CFUNCTYPE(c_char_p, c_void_p)),
        ("add_metric", CFUNCTYPE(c_int, c_void_p, c_char_p, c_int)),
        ("fail", CFUNCTYPE(c_bool, c_void_p, c_char_p)),  # variadic
        ("refuse", CFUNCTYPE(c_bool, c_void_p, c_char_p)),
        ("observation_size", c_int),
        ("action_size", c_int),
        ("mask_size", c_int),
        ("metrics_size", c_int),
        ("idle", POINTER(c_bool)),
        ("actions", POINTER(c_float)),
        ("seeds", POINTER(c_uint64)),
        ("observations", POINTER(c_float)),
        ("masks", POINTER(c_bool)),
        ("rewards", POINTER(c_float)),
        ("terminated", POINTER(c_bool)),
        ("truncated", POINTER(c_bool)),
        ("metrics", POINTER(c_double)),
        ("failed_slot", c_int),
        ("add_image", CFUNCTYPE(None, c_void_p, POINTER(Image))),
        ("pixels_size", c_int),
        ("pixels", POINTER(c_uint8)),
        ("lost_life", POINTER(c_bool)),
    )


# An env arrives as its address, which is the cheapest argument to convert.
OPEN = STEP = CFUNCTYPE(c_bool, c_void_p)
CLOSE = CFUNCTYPE(None, c_void_p)
RESET = CFUNCTYPE(c_bool, c_void_p, c_int, c_uint64)
SAVE = RESTORE = CFUNCTYPE(None, c_void_p, c_int, c_void_p)
RELEASE = CFUNCTYPE(None)


class Plugin(Structure):
    _fields_ = (
        ("version", c_int),
        ("max_episode_steps", c_int),
        ("expensive", c_bool),
        ("open", OPEN),
        ("close", CLOSE),
        ("reset", RESET),
        ("step", STEP),
        ("save", SAVE),
        ("restore", RESTORE),
    )


class Source(Structure):
    _fields_ = (("plugin", POINTER(Plugin)), ("unlimited", POINTER(Plugin)), ("release", RELEASE))


FINDER = CFUNCTYPE(c_bool, c_char_p, c_char_p, c_char_p, c_void_p, c_void_p)
INT_MAX = 2**31 - 1


def int_array(values: tuple[int, ...]) -> "Array[c_int]":
    """Never empty, since C tells a shape with no axes from none."""
    return (c_int * (len(values) + 1))(*map(saturate, values))


def saturate(value: int) -> int:
    """ctypes would wrap it around. C then refuses what is out of its range."""
    return max(-INT_MAX, min(int(value), INT_MAX))
