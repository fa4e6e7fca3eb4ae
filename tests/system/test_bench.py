"""The benchmark runs and does its sums. Its timings mean nothing here."""

import json
import os
import subprocess
import sys

import pytest


def test_all_kinds_of_workload_are_compared(source_dir, build_dir):
    arguments = ["sac-pendulum", "ppo-cartpole", "dqn-cartpole", "--seconds", "0.1", "--runs", "1", "--json"]
    environment = os.environ | {"PYTHONPATH": str(source_dir / "tests"), "FASTRL_BUILD_DIR": str(build_dir)}
    done = subprocess.run(
        [sys.executable, "-m", "bench", *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr

    sac, ppo, dqn = json.loads(done.stdout)["workloads"]
    assert sac["updates"] == sac["steps"]
    assert ppo["updates"] == ppo["steps"] / 32
    assert dqn["updates"] == dqn["steps"] / 10
    for row in (sac, ppo, dqn):
        assert row["seconds"] >= 0.1
        assert row["ratio"] == pytest.approx(row["steps"] / row["seconds"] / row["peer"]["steps_per_second"])
        assert row["peak_mb"] > 1
        assert f"{row['ratio']:.1f}x" in done.stderr


def test_every_row_of_the_service_benchmark_runs(source_dir, build_dir):
    environment = os.environ | {"PYTHONPATH": str(source_dir / "tests"), "FASTRL_BUILD_DIR": str(build_dir)}
    command = [sys.executable, "-m", "bench.service", "--size", "0.01", "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr

    rows = json.loads(done.stdout)["figures"]
    figures = {row["name"]: row["value"] for row in rows}
    assert len({row["row"] for row in rows}) == 7 and all(row["met"] is None for row in rows)
    assert figures["TCP: transitions"] > 0 and figures["TLS: transitions"] > 0
    assert figures["checkpoints of 10,000 transitions"] >= 3
    assert figures["Get: median"] <= figures["Get: 99th percentile"] <= figures["Get: slowest"]
    assert figures["100,000 transitions: memory a transition"] > 100  # so replay was full
