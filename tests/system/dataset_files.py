"""Datasets as the stock packages write and read them."""

import json
import warnings
from pathlib import Path
from types import SimpleNamespace

import h5py
import minari
import numpy as np
from client_process import job_flags
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from safetensors.numpy import load_file, save_file

# The probe env Endless has these spaces.
OBSERVATIONS = spaces.Box(-np.inf, np.inf, (4,))
ACTIONS = spaces.Box(-1, 1, (1,))
CLONING = {"algo": "bc", "env": "Endless", "steps": 1, "eval_episodes": 0, "net_arch": [8], "threads": 1}
METADATA = {"format": "fastrl-dataset", "format_version": "1", "action_kind": "continuous"}


def make_episodes(lengths=(3, 1, 5), seed=0):
    """The second terminates. The numbers are small and whole, so that every type holds them."""
    rng = np.random.default_rng(seed)
    return [
        SimpleNamespace(
            observations=rng.integers(0, 100, (steps + 1, 4)).astype(np.float32),
            actions=rng.integers(0, 2, (steps, 1)).astype(np.float32),
            rewards=rng.integers(0, 100, steps).astype(np.float32),
            terminated=number == 1,
        )
        for number, steps in enumerate(lengths)
    ]


def end_flags(episode):
    """Terminations and truncations."""
    last = np.arange(len(episode.rewards)) == len(episode.rewards) - 1
    return last & episode.terminated, last & (not episode.terminated)


def own_arrays(episodes):
    arrays = {
        name: np.concatenate([getattr(episode, name) for episode in episodes])
        for name in ("observations", "actions", "rewards")
    }
    return arrays | {
        "episode_lengths": np.array([len(episode.rewards) for episode in episodes], np.int32),
        "episode_terminated": np.array([episode.terminated for episode in episodes], np.uint8),
    }


def write_own(path, arrays, **metadata):
    save_file(arrays, path, METADATA | metadata)
    return path


def read_own(path):
    arrays = load_file(path)
    lengths = arrays["episode_lengths"]
    ends = np.cumsum(lengths)[:-1]
    columns = (
        np.split(arrays["observations"], np.cumsum(lengths + 1)[:-1]),
        np.split(arrays["actions"], ends),
        np.split(arrays["rewards"], ends),
        arrays["episode_terminated"].astype(bool),
    )
    names = ("observations", "actions", "rewards", "terminated")
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True)]


def as_lists(episodes):
    return [
        {name: np.asarray(value).tolist() for name, value in vars(episode).items()} for episode in episodes
    ]


def d4rl_arrays(episodes):
    rows = [(e.observations[:-1], e.observations[1:], e.actions, e.rewards, *end_flags(e)) for e in episodes]
    names = ("observations", "next_observations", "actions", "rewards", "terminals", "timeouts")
    return dict(zip(names, map(np.concatenate, zip(*rows, strict=True)), strict=True))


def write_hdf5(path, arrays, **options):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)
    return path


def write_minari(name, episodes, observation_space=OBSERVATIONS, action_space=ACTIONS, **options):
    """The folder, under MINARI_DATASETS_PATH."""
    buffers = []
    for episode in episodes:
        terminations, truncations = end_flags(episode)
        fields = {name: getattr(episode, name) for name in ("observations", "actions", "rewards")}
        buffers.append(EpisodeBuffer(**fields, terminations=terminations, truncations=truncations))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of an author, a licence and so on
        dataset = minari.create_dataset_from_buffers(
            name, buffers, observation_space=observation_space, action_space=action_space, **options
        )
    return Path(dataset.storage.data_path).parent


def edit_metadata(folder, **changes):
    path = folder / "data/metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


class Datasets:
    """Gives datasets to a running daemon through the client."""

    def __init__(self, client, daemon):
        self.client, self.daemon = client, daemon

    def words(self, command, dataset, job):
        return [
            command,
            "--connect",
            self.daemon.address,
            *job_flags(CLONING | job | {"dataset": str(dataset)}),
        ]

    def copy(self, dataset, **job):
        """The file that a job gets."""
        submitted = self.client.json(*self.words("submit", dataset, job))
        return Path(submitted["run_dir"]) / "inputs/dataset"

    def episodes(self, dataset, **job):
        return as_lists(read_own(self.copy(dataset, **job)))

    def refusal(self, dataset, **job):
        """The reason, which follows the dataset's path."""
        message = self.client.refusal(*self.words("submit", dataset, job))
        assert message.startswith(f"dataset {dataset}: "), message
        assert not self.daemon.call("List").jobs
        return message.removeprefix(f"dataset {dataset}: ")
