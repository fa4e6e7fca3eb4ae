"""Writes fastrl's dataset file, as docs/datasets.md lays it out."""

from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file


class Episode(NamedTuple):
    observations: np.ndarray  # one more than the steps
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool = False


def write_dataset(path, episodes, **metadata):
    """Gives the path as text, for the `dataset` setting."""
    arrays = {
        name: np.concatenate([getattr(episode, name) for episode in episodes]).astype(np.float32)
        for name in ("observations", "actions", "rewards")
    }
    arrays["episode_lengths"] = np.array([len(episode.rewards) for episode in episodes], np.int32)
    arrays["episode_terminated"] = np.array([episode.terminated for episode in episodes], np.uint8)
    save_file(arrays, path, {"format": "fastrl-dataset", "format_version": "1"} | metadata)
    return str(path)
