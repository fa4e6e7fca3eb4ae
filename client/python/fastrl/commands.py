"""The client's commands that take a trained policy. None needs a daemon.

`policy` is a policy file, a run directory or a Run. The env is the run's own, unless `env` names another as
for `fastrl.train`. Making a run's env runs the code that the run names, so trust its source.
"""

import contextlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fastrl._command import Command, Reply, ask, flags, path_text
from fastrl._envs import import_path, name_env
from fastrl._request import PathLike, SavedEnv
from fastrl._settings import to_yaml


@dataclass(frozen=True)
class Evaluation:
    """The scores of a policy's deterministic actions. `capped_episodes` were cut short at `max_steps`."""

    return_mean: float
    return_std: float
    length_mean: float
    episodes: int
    capped_episodes: int


def evaluate(
    policy: PathLike,
    *,
    env: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    episodes: int = 10,
    seed: int = 0,
    max_steps: int | None = None,
) -> Evaluation:
    """Scores a policy, as `fastrl-client eval` does."""
    reply = ask_with_env("eval", policy, env, env_kwargs, episodes=episodes, seed=seed, max_steps=max_steps)
    return Evaluation(**{name: reply[f"eval_{name}"] for name in Evaluation.__annotations__})


def export(
    policy: PathLike, out: PathLike, *, format: Literal["onnx", "c"] | None = None, prefix: str | None = None
) -> Path:
    """Writes a policy as ONNX or as one C file, by default as the suffix of `out` says. Returns the path."""
    kind = format or Path(out).suffix.removeprefix(".").lower() or None
    return Path(
        ask("export", path_text(policy), *flags(format=kind, out=path_text(out), prefix=prefix))["path"]
    )


def ask_with_env(
    verb: str,
    policy: PathLike,
    env: Any,
    env_kwargs: Mapping[str, Any] | None,
    progress: bool = False,
    **options: object,
) -> Reply:
    named = name_env(env, env_kwargs)
    folders = import_path()
    # The client would lend the run's arguments to an env of the same name, which every lambda has.
    kwargs = None if env_kwargs is None and not named.saved else to_yaml(named.kwargs, "env_kwargs")
    with contextlib.ExitStack() as stack:
        if named.saved:
            folders.insert(0, stack.enter_context(tempfile.TemporaryDirectory(prefix="fastrl-")))
            SavedEnv(Path(folders[0]), named.saved)
        words = flags(env=named.id, env_kwargs=kwargs, **options)
        return Command(
            [verb, path_text(policy), *words], {"PYTHONPATH": ":".join(folders)}, progress
        ).finish()
