"""Gymnasium's observations with images, as the spaces and the rows that fastrl's trainer takes."""

from typing import Any

import gymnasium as gym
import numpy as np


def is_image(box: gym.Space) -> bool:
    return box.dtype == np.uint8 and len(box.shape) == 3


def parts_of(space: gym.Space) -> dict[str, gym.Space]:
    return dict(space) if isinstance(space, gym.spaces.Dict) else {"": space}


def describe(space: gym.Space) -> dict[str, Any]:
    """A Box, or a Dict of them, as in a policy file."""
    parts, numbers, pixels = [], 0, 0
    for name, box in parts_of(space).items():
        size = int(np.prod(box.shape))
        parts.append({"name": name, "size": size, "shape": list(box.shape)})
        if not is_image(box):
            numbers += size
            continue
        last = min(box.shape) < box.shape[0]
        sides = zip(("channels", "height", "width"), np.roll(box.shape, int(last)).tolist(), strict=True)
        parts[-1]["image"] = {"frames": 1, "channels_last": last, **dict(sides)}
        pixels += -(-size // 4)
    return {"kind": "box", "size": numbers + pixels, "pixel_size": pixels, "parts": parts}


def pack(space: gym.Space, observations: Any) -> np.ndarray:
    """One row for each observation. They may come in batches, and in a list of those."""
    numbers, pixels = [], []
    for name, box in parts_of(space).items():
        listed = name and not isinstance(observations, dict)
        values = [o[name] for o in observations] if listed else observations[name] if name else observations
        rows = np.reshape(values, (-1, int(np.prod(box.shape))))
        if is_image(box):
            pixels.append(np.pad(rows.astype(np.uint8), ((0, 0), (0, -rows.shape[1] % 4))))
        else:
            numbers.append(np.ascontiguousarray(rows, np.float32).view(np.uint8))
    return np.ascontiguousarray(np.concatenate(numbers + pixels, axis=1)).view(np.float32)
