"""The stored formats against their makers' readers and writers, and the defaults against SB3's own."""

import csv
import inspect
import json
import os
import subprocess
import time

import gymnasium
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from sb3_contrib import TQC, CrossQ
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


@pytest.fixture
def driver(build_dir):
    def run(*arguments, check=True, **environment):
        command = [build_dir / "tests" / "formats_driver", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        assert result.returncode == 0 or not check, result.stderr
        return result.stdout if result.returncode == 0 else result.stderr

    return run


@pytest.fixture
def job_file(tmp_path):
    def write(**settings):
        path = tmp_path / "job.json"
        path.write_text(json.dumps({"env": "Pendulum-v1", **settings}))
        return path

    return write


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty and not p.name.startswith("_")}


def sb3_defaults(model_class):
    """The defaults of the algorithm and of its policy, with the networks as it really builds them."""
    env = gymnasium.make("CartPole-v1" if model_class is DQN else "Pendulum-v1")
    model = model_class("MlpPolicy", env, device="cpu")
    defaults = defaults_of(type(model.policy)) | defaults_of(type(model))
    layers = model.policy.net_arch
    defaults["net_arch"] = (
        layers if isinstance(layers, dict) or model_class is DQN else {"pi": layers, "qf": layers}
    )
    if "n_critics" in defaults:
        defaults["n_critics"] = model.critic.n_critics
    defaults["activation_fn"] = model.policy.activation_fn.__name__.lower()
    del defaults["seed"]  # None there; a fastrl job always has one
    return defaults


@pytest.mark.parametrize("model_class", [PPO, A2C, DQN, DDPG, TD3, SAC, TQC, CrossQ])
def test_each_sb3_setting_has_its_default_or_is_known_to_be_absent(driver, job_file, model_class):
    algo, theirs = model_class.__name__.lower(), sb3_defaults(model_class)
    ours = json.loads(driver("job", job_file(algo=algo)).splitlines()[0])
    if "use_sde" in ours:  # a resolved job has gSDE's own settings only while it is on
        ours = json.loads(driver("job", job_file(algo=algo, use_sde=True)).splitlines()[0]) | ours
    extractor = theirs.pop("features_extractor_class").__name__  # it only chooses the policy
    plain = driver("job", job_file(algo=algo))
    assert driver("job", job_file(algo=algo, features_extractor_class=extractor)) == plain
    if "share_features_extractor" in theirs:  # likewise only with convolutions
        convolving = json.loads(driver("job", job_file(algo=algo, policy="CnnPolicy")).splitlines()[0])
        ours["share_features_extractor"] = convolving["share_features_extractor"]
    shared = ours.keys() & theirs.keys()
    assert {"learning_rate", "gamma", "net_arch", "activation_fn"} < shared
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}

    for name in theirs.keys() - shared:
        message = driver("job", job_file(algo=algo, **{name: "something"}), check=False)
        assert f'"{name}" is a Stable-Baselines3 setting' in message


def test_normalize_has_the_defaults_of_vec_normalize(driver, job_file):
    ours = json.loads(driver("job", job_file(algo="ppo", normalize=True)).splitlines()[0])["normalize"]
    theirs = defaults_of(VecNormalize)
    assert ours == {name: theirs[name] for name in ("norm_obs", "norm_reward", "clip_obs", "clip_reward")}


def test_the_safetensors_package_and_fastrl_read_each_other(driver, tmp_path):
    rng = np.random.default_rng(0)
    tensors = {
        "bytes": rng.integers(0, 256, 5, dtype=np.uint8),
        'lay"er.é': rng.standard_normal((3, 2, 5), dtype=np.float32),
        "indices": rng.integers(-9, 9, 7, dtype=np.int32),
        "scalar": np.array(-(2**40), dtype=np.int64),
        "empty": np.zeros((0, 3), dtype=np.float32),
    }
    metadata = {"note": 'a "b"\n😀'}
    safetensors.numpy.save_file(tensors, tmp_path / "theirs", metadata)
    driver("tensors", tmp_path / "theirs", tmp_path / "ours")
    driver("tensors", tmp_path / "theirs", tmp_path / "again")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "again").read_bytes()

    with safetensors.safe_open(tmp_path / "ours", "numpy") as file:
        assert file.metadata() == metadata
        assert set(file.keys()) == set(tensors)
        for name, tensor in tensors.items():
            np.testing.assert_array_equal(file.get_tensor(name), tensor, strict=True)


def write_points(path, points):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("step", "seconds", "name", "value"), *points])
    return path


def test_tensorboard_and_python_csv_read_every_point(driver, tmp_path):
    # Names on both sides of a one-byte length, and enough points for several buffers and pages.
    names = ["charts/episodic_return", 'a,"b"\né', *("n" * length for length in range(118, 130))]
    values = [0.1, -3e30, float("inf"), *np.random.default_rng(0).standard_normal(700).tolist()]
    points = [(i**4, i / 8, name, value) for i, value in enumerate(values) for name in names]
    start = time.time()
    driver("metrics", write_points(tmp_path / "points.csv", points), tmp_path / "run")

    with (tmp_path / "run" / "metrics.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert [(int(r["step"]), float(r["seconds"]), r["name"], float(r["value"])) for r in rows] == points

    events = EventAccumulator(str(tmp_path / "run")).Reload()
    assert events.file_version == 2
    assert events.Tags()["scalars"] == names
    for name in names:
        scalars = events.Scalars(name)
        assert [(s.step, s.value) for s in scalars] == [(i**4, np.float32(v)) for i, v in enumerate(values)]
        assert start <= scalars[0].wall_time <= time.time()


@pytest.fixture
def comma_locale(tmp_path):
    """The environment for a locale with a decimal comma, built here since few machines have one."""
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "ascii").write_text(f"<code_set_name> ANSI_X3.4-1968\nCHARMAP\n{characters}END CHARMAP\n")
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # Its status is not 0, because the other categories are left out.
    subprocess.run(
        ["localedef", "-c", "-f", "./ascii", "-i", "./source", "./comma"], cwd=tmp_path, check=False
    )
    return {"LOCPATH": str(tmp_path), "LC_ALL": "", "LANG": "C", "LC_CTYPE": "C", "LC_NUMERIC": "comma"}


def test_a_decimal_comma_in_the_locale_changes_no_file(driver, job_file, comma_locale, tmp_path):
    assert driver("half", **comma_locale) == "0,5"
    job = job_file(algo="sac", gamma=0.5, learning_rate="lin_2.5e-4")
    assert driver("job", job, **comma_locale) == driver("job", job)
    points = write_points(tmp_path / "points.csv", [(1, 0.25, "a", 1.5)])
    driver("metrics", points, tmp_path / "run", **comma_locale)
    assert (tmp_path / "run" / "metrics.csv").read_text().endswith("\n1,0.25,a,1.5\n")
