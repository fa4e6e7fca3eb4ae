"""Videos of a policy at work."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastrl._command import path_text
from fastrl.commands import ask_with_env


def render(
    policy: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    env: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    episodes: int = 1,
    seed: int = 0,
    max_steps: int | None = None,
    size: tuple[int, int] | None = None,
    camera: str | None = None,
    progress: bool = True,
) -> Path:
    """Films a policy's episodes as `fastrl-client render` does, and gives the video's path.

    Args:
        policy: A run directory or a policy file.
        out: The file to write, which ends in .mp4 or .gif.
        env: Any that `fastrl.train` takes. By default, the env that the policy was trained on.
        env_kwargs: Its arguments, in place of the run's.
        episodes: How many to show.
        seed: The source of their random streams.
        max_steps: The cap on an episode; by default 1,000.
        size: The width and height in pixels.
        camera: One of a MuJoCo model's. By default the robot is followed.
        progress: Whether to show it.
    """
    pixels = None if size is None else "x".join(map(str, size))
    options = {"episodes": episodes, "seed": seed, "max_steps": max_steps, "size": pixels, "camera": camera}
    return Path(
        ask_with_env("render", policy, env, env_kwargs, progress, out=path_text(out), **options)["path"]
    )
