"""A run's metrics, as arrays."""

import os
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastrl._command import Reply, ask, path_text


class Series(NamedTuple):
    """The points of one metric, in the order they were written. A value that is not finite is NaN."""

    steps: NDArray[np.int64]
    seconds: NDArray[np.float64]
    values: NDArray[np.float64]


def read_metrics(run_dir: str | os.PathLike[str], *names: str) -> dict[str, Series]:
    """The metrics of a run directory by name, such as "charts/episodic_return": all, or those named."""
    return series_of(ask("metrics", *(f"--name={name}" for name in names), path_text(run_dir)))


def series_of(reply: Reply) -> dict[str, Series]:
    points: dict[str, list[Any]] = defaultdict(list)
    for point in reply["metrics"]:
        points[point["name"]].append((point["step"], point["seconds"], point["value"]))
    columns = {name: np.array(rows, np.float64).T.copy() for name, rows in points.items()}
    return {name: Series(steps.astype(np.int64), *rest) for name, (steps, *rest) in columns.items()}
