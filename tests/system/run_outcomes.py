"""What a run directory holds, for comparing one that was interrupted with one that was not."""

import csv
from pathlib import Path


def curves(folder):
    """Each metric's points, without the wall clock. Curves may interleave in any way."""
    with (Path(folder) / "metrics.csv").open() as file:
        rows = [(row["name"], row["step"], row["value"]) for row in csv.DictReader(file)]
    return sorted((row for row in rows if row[0] != "charts/SPS"), key=lambda row: row[0])


def outcome(folder):
    policies = {path.name: path.read_bytes() for path in Path(folder).glob("*.safetensors")}
    assert policies and curves(folder)
    return policies, curves(folder)


def snapshot(folder):
    """Every file, with its time of change."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def checkpoints(folder):
    """Oldest first."""
    return sorted(Path(folder).glob("checkpoint/*.ckpt"), key=lambda path: int(path.name.split("-")[0]))
