"""`cmake --install` gives a tree that can be moved, and needs no checkout, build folder or download cache."""

import json
import os
import re
import subprocess

import h5py
import numpy as np
import pytest

PROGRAMS = ["fastrl-actor", "fastrl-client", "fastrld"]


@pytest.fixture
def prefix(build_dir, tmp_path):
    subprocess.run(
        ["cmake", "--install", build_dir, "--prefix", tmp_path / "first"], check=True, capture_output=True
    )
    return (tmp_path / "first").rename(tmp_path / "moved elsewhere")


def train_cheetah(prefix, tmp_path):
    job = ["--algo", "sac", "--env", "HalfCheetah-v5", "--steps", "110", "--set", "eval_episodes=1"]
    return subprocess.run(
        [prefix / "bin/fastrl-client", "train", *job, "--json", "--out", tmp_path / "run"],
        env={"HOME": str(tmp_path), "PATH": os.defpath},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_the_moved_tree_trains(prefix, tmp_path):
    done = train_cheetah(prefix, tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["state"] == "succeeded"


def test_the_moved_tree_reads_hdf5(prefix, tmp_path):
    with h5py.File(tmp_path / "data.hdf5", "w") as file:
        for name, width in {"observations": 3, "actions": 1, "rewards": 1, "terminals": 1}.items():
            file[name] = np.zeros((10, width))
    job = ["--algo", "bc", "--env", "Pendulum-v1", "--set", f"dataset={tmp_path}/data.hdf5"]
    command = [prefix / "bin/fastrl-client", "check", *job, "--json"]
    assert json.loads(subprocess.check_output(command, env={}, timeout=300))["dataset"]["steps"] == 9

    (prefix / "lib/fastrl/fastrl-hdf5").unlink()
    done = subprocess.run(command, env={}, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert f"cannot start {prefix}/" in done.stderr


def test_no_library_is_sought_where_it_was_built(prefix, source_dir, build_dir):
    cache = re.search(r"^FASTRL_DEPS_DIR:\w+=(.*)", (build_dir / "CMakeCache.txt").read_text(), re.MULTILINE)[
        1
    ]
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == PROGRAMS
    for program in PROGRAMS:
        for tool in (["ldd"], ["readelf", "--dynamic"]):
            output = subprocess.check_output([*tool, prefix / "bin" / program], text=True).replace(
                str(prefix), ""
            )
            assert not any(
                text in output for text in [f"{source_dir}/", f"{build_dir}/", cache, "not found"]
            ), output


def test_the_model_is_read_from_the_installed_tree(prefix, tmp_path):
    (prefix / "share/fastrl/models/half_cheetah.xml").unlink()
    done = train_cheetah(prefix, tmp_path)
    assert done.returncode != 0
    assert f"cannot read the model {prefix}/" in done.stderr


def test_what_is_bundled_comes_with_its_licence(prefix):
    licenses = prefix / "share/fastrl/licenses"
    assert "Farama Foundation" in (licenses / "gymnasium/LICENSE").read_text()
    if list(prefix.glob("lib/fastrl/libmujoco*")):
        assert "Apache License" in (licenses / "mujoco/LICENSE").read_text()
