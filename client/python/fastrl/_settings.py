"""Writes Python values as the YAML of `--set`. The client checks them; nothing here knows the settings."""

import enum
import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastrl.errors import InputError

MAX_DEPTH = 30  # inside FRL_MAX_YAML_DEPTH
SB3_NAMES = {"total_timesteps": "steps"}
# Stable-Baselines3's and sb3-contrib's MlpPolicy, CnnLstmPolicy and so on are other names of these classes.
SB3_POLICY_CLASSES = {
    **dict.fromkeys(
        ("ActorCriticPolicy", "DQNPolicy", "SACPolicy", "TD3Policy", "TQCPolicy", "CrossQPolicy"), "MlpPolicy"
    ),
    "ActorCriticCnnPolicy": "CnnPolicy",
    "MultiInputActorCriticPolicy": "MultiInputPolicy",
    "RecurrentActorCriticPolicy": "MlpLstmPolicy",
    "RecurrentActorCriticCnnPolicy": "CnnLstmPolicy",
    "RecurrentMultiInputActorCriticPolicy": "MultiInputLstmPolicy",
}


def quote(text: str) -> str:
    """With escapes, so that nothing in it is taken for pasted typography."""
    escaped = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return f'"{"".join(escaped)}"'


def to_yaml(value: Any, name: str, depth: int = 0) -> str:
    if depth > MAX_DEPTH:
        raise InputError(f"{name} is nested more than {MAX_DEPTH} deep")
    if isinstance(value, enum.Enum):
        value = value.value
    elif isinstance(value, type):  # activation_fn=nn.ReLU
        value = SB3_POLICY_CLASSES.get(value.__name__, value.__name__)
    elif isinstance(value, os.PathLike):
        value = str(Path(value).expanduser())
    elif hasattr(value, "tolist"):  # numpy's and PyTorch's numbers and arrays
        is_short_float = getattr(value, "shape", None) == () and str(value.dtype) in ("float16", "float32")
        value = float(str(value)) if is_short_float else value.tolist()  # float32(0.99) means 0.99

    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return (
            repr(value)
            if abs(value) < math.inf
            else repr(value).replace("inf", ".inf").replace("nan", ".nan")
        )
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, Mapping):
        items = (f"{quote(str(key))}: {to_yaml(item, name, depth + 1)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(to_yaml(item, name, depth + 1) for item in value)}]"
    if callable(value):
        raise InputError(f'{name} cannot be a function; write a schedule as "lin_3e-4" or "cos_3e-4"')
    raise InputError(f"{name} cannot be a {type(value).__name__}; give numbers, text, lists or dicts")


def assignments(settings: Mapping[str, Any]) -> list[str]:
    given = dict(settings)
    inner = given.pop("policy_kwargs") if isinstance(given.get("policy_kwargs"), Mapping) else {}
    if given.get("seed", 0) is None:  # Stable-Baselines3's default
        del given["seed"]
    flat: dict[str, Any] = {}
    for key, value in (*given.items(), *inner.items()):
        name = SB3_NAMES.get(key, str(key))
        if name in flat:
            raise InputError(f"{name} is given twice; keep one")
        if "=" in name:
            raise InputError(f"{name!r} is not the name of a setting")
        flat[name] = value
    return [f"--set={name}={to_yaml(value, name)}" for name, value in flat.items()]


def survives_json(value: object, depth: int = 0) -> bool:
    """Whether an env would get back this very value. A tuple, for one, would come back as a list."""
    if depth > MAX_DEPTH - 1:
        return False
    if type(value) is dict:
        return all(type(key) is str and survives_json([key, item], depth + 1) for key, item in value.items())
    if type(value) is list:
        return all(survives_json(item, depth + 1) for item in value)
    if type(value) is str:
        return not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value)
    if type(value) is int:
        return abs(value) < 2**63
    if type(value) is float:  # the largest stands for infinity
        return not math.isnan(value) and abs(value) != sys.float_info.max
    return value is None or type(value) is bool
