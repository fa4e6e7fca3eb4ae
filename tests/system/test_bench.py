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
