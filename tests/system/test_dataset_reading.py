"""Datasets that Minari, h5py and safetensors wrote reach a job unchanged, or are refused with the reason."""

import json
import shutil
from types import SimpleNamespace

import gymnasium
import h5py
import minari
import numpy as np
import pytest
from client_process import job_flags
from daemon_process import SMALL_SAC
from dataset_files import (
    CLONING,
    Datasets,
    as_lists,
    d4rl_arrays,
    edit_metadata,
    make_episodes,
    own_arrays,
    read_own,
    write_hdf5,
    write_minari,
    write_own,
)
from gymnasium import spaces


@pytest.fixture
def datasets(client, daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    client.env["MINARI_DATASETS_PATH"] = str(tmp_path / "minari")
    return Datasets(client, daemon)


def changed(arrays, name, place, value):
    array = arrays[name].astype(np.result_type(arrays[name], np.array(value)))
    array[place] = value
    return arrays | {name: array}


def without(arrays, *names):
    return {name: array for name, array in arrays.items() if name not in names}


def play(env, seed):
    env.action_space.seed(seed)
    observations, actions, rewards = [env.reset(seed=seed)[0]], [], []
    terminated = truncated = False
    while not (terminated or truncated):
        actions.append(env.action_space.sample())
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        observations.append(observation)
        rewards.append(reward)
    return SimpleNamespace(observations=observations, actions=actions, rewards=rewards, terminated=terminated)


# Minari.


@pytest.mark.sanitized
@pytest.mark.parametrize(("env", "algo"), [("Pendulum-v1", "bc"), ("CartPole-v1", "dqn")])
def test_what_minari_reads_is_what_the_job_gets(datasets, env, algo):
    live = gymnasium.make(env, max_episode_steps=25)
    episodes = [play(live, seed) for seed in range(12)]  # past ten, where names sort unlike numbers
    write_minari("classic/random-v0", episodes, live.observation_space, live.action_space, env=live)
    recorded = minari.load_dataset("classic/random-v0")
    expected = [
        {
            "observations": episode.observations.tolist(),
            "actions": episode.actions.reshape(-1, 1).tolist(),
            "rewards": episode.rewards.astype(np.float32).tolist(),
            "terminated": bool(episode.terminations[-1]),
        }
        for episode in recorded
    ]
    assert datasets.episodes("classic/random-v0", env=env, algo=algo) == expected

    words = datasets.words("check", "classic/random-v0", {"env": env, "algo": algo})
    assert datasets.client.json(*words)["dataset"] == {
        "steps": recorded.total_steps,
        "episodes": 12,
        "mean_return": pytest.approx(np.mean([episode.rewards.sum() for episode in recorded])),
    }
    assert f"{recorded.total_steps} steps in 12 episodes, mean return " in datasets.client.text(*words)


def test_a_minari_dataset_of_another_env_gets_a_warning(datasets):
    live = gymnasium.make("CartPole-v1")
    folder = write_minari("cart-v0", [play(live, 0)], live.observation_space, live.action_space, env=live)
    words = datasets.words("check", folder, {"env": "CartPole-v1"})
    assert datasets.client.run(*words)[1] == ""
    edit_metadata(folder, env_spec=json.dumps({"id": "CartPole-v0", "reward_threshold": np.inf}))
    assert "recorded on CartPole-v0, and the job's env is CartPole-v1" in datasets.client.run(*words)[1]
    for unusable in ("{", json.dumps({"id": "x" * 2000}), json.dumps({"id": "\x01" * 127}), None):
        edit_metadata(folder, env_spec=unusable)
        assert datasets.client.run(*words)[1] == ""


def test_a_minari_dataset_is_found_by_folder_file_or_id(datasets, tmp_path):
    folder = write_minari("group/toy-v0", make_episodes())
    for source in (folder, folder / "data", folder / "data/main_data.hdf5", "group/toy-v0"):
        assert datasets.episodes(source) == as_lists(make_episodes())

    del datasets.client.env["MINARI_DATASETS_PATH"]
    datasets.client.env["HOME"] = str(tmp_path)
    message = datasets.client.refusal(*datasets.words("check", "group/toy-v0", {}))
    assert f"nor a Minari dataset at {tmp_path}/.minari/datasets/group/toy-v0" in message
    shutil.copytree(tmp_path / "minari", tmp_path / ".minari/datasets")
    assert datasets.episodes("group/toy-v0") == as_lists(make_episodes())


@pytest.mark.sanitized
def test_nested_observations_are_flattened_as_gymnasium_does(datasets):
    inner = spaces.Tuple([spaces.Discrete(2, start=-1), spaces.Box(-1, 1, (1, 1))])
    space = spaces.Dict({"b": spaces.Box(-np.inf, np.inf, ()), "a": inner}, seed=0)
    samples = [space.sample() for _ in range(4)]
    episodes = make_episodes([3])
    episodes[0].observations = {
        "b": np.array([sample["b"] for sample in samples]),
        "a": tuple(np.array([sample["a"][i] for sample in samples]) for i in range(2)),
    }
    folder = write_minari("nested-v0", episodes, space)
    expected = [spaces.flatten(space, sample).tolist() for sample in samples]
    assert datasets.episodes(folder)[0]["observations"] == expected

    # Before 0.5, Minari kept its metadata in the file, and before 0.4 its rewards and flags were columns.
    metadata = folder / "data/metadata.json"
    with h5py.File(folder / "data/main_data.hdf5", "a") as file:
        for key in ("observation_space", "action_space", "total_episodes"):
            file.attrs[key] = json.loads(metadata.read_text())[key]
        for name in ("rewards", "terminations", "truncations"):
            file["episode_0"][name] = file["episode_0"].pop(name)[()][:, None]
    metadata.unlink()
    assert datasets.episodes(folder)[0]["observations"] == expected


@pytest.mark.sanitized
def test_a_malformed_minari_episode_is_named(datasets):
    folder = write_minari("toy-v0", make_episodes())
    path = folder / "data/main_data.hdf5"
    sound = path.read_bytes()
    cases = [
        ("rewards", None, "episode 2: the field `rewards` is missing"),
        ("rewards", np.zeros(4), "episode 2: `rewards` has 4 rows, and must have 5, as `actions` has"),
        ("rewards", np.zeros((5, 2)), "episode 2: `rewards` has 2 numbers in a row, and must have 1"),
        ("rewards", [0, 0, 0, np.nan, 0], "episode 2, step 3: `rewards` is NaN"),
        ("observations", np.zeros((5, 4)), "episode 2: `observations` has 5 rows, and must have 6, one more"),
        ("observations", np.zeros((6, 3)), "episode 2: `observations` has 3 numbers in a row, and the data"),
        (
            "observations",
            np.eye(6, 4, -5) * 1e39,
            "episode 2, step 5: `observations`[0] is 1e+39, which over",
        ),
        ("actions", np.zeros((5, 2)), "episode 2: `actions` has 2 numbers in a row"),
        ("actions", [0, 0, 1.5, 0, 0], "episode 2, step 2: `actions`[0] is 1.5, outside the action space's"),
        ("terminations", [0, 1, 0, 0, 0], "episode 2, step 1: `terminations` is set before the episode's"),
        ("truncations", [0, 0, 0, 1, 1], "episode 2, step 3: `truncations` is set before the episode's"),
    ]
    for name, value, reason in cases:
        path.write_bytes(sound)
        with h5py.File(path, "a") as file:
            del file["episode_2"][name]
            if value is not None:
                file["episode_2"][name] = value
        assert datasets.refusal(folder).startswith(reason)

    for number in (1, 2):
        path.write_bytes(sound)
        with h5py.File(path, "a") as file:
            del file[f"episode_{number}"]
        assert datasets.refusal(folder).startswith(
            f"episode {number}: the group `episode_{number}` is missing"
        )


def test_minari_datasets_of_other_kinds_are_refused_by_name(datasets):
    episodes = make_episodes([3])
    assert "it is empty" in datasets.refusal(write_minari("empty-v0", []))
    discrete = write_minari("discrete-v0", episodes, action_space=spaces.Discrete(2))
    assert "`actions` are discrete, and the env's are continuous" in datasets.refusal(discrete)
    edit_metadata(discrete, action_space=json.dumps({"type": "Dict"}))
    assert "`actions` is a Dict" in datasets.refusal(discrete)
    edit_metadata(discrete, observation_space=json.dumps({"type": "Text"}))
    assert "`observations` is a Text" in datasets.refusal(discrete)
    (discrete / "data/metadata.json").write_text('{"total_')
    assert "metadata.json is cut short" in datasets.refusal(discrete)

    episodes[0].observations = np.random.default_rng(0).integers(0, 255, (4, 32, 32), np.uint8)
    images = write_minari("images-v0", episodes, spaces.Box(0, 255, (32, 32), np.uint8))
    assert "`observations` holds JPEG images" in datasets.refusal(images)
    (images / "data/main_data.hdf5").unlink()
    edit_metadata(images, data_format="arrow")
    assert "is in the arrow format" in datasets.refusal(images)


# D4RL.


@pytest.mark.sanitized
def test_types_and_storage_do_not_change_the_bytes(datasets, tmp_path):
    episodes = make_episodes([9000, 1, 9000])  # several blocks and chunks
    arrays = d4rl_arrays(episodes)
    plain = datasets.copy(write_hdf5(tmp_path / "plain.hdf5", arrays))
    assert as_lists(read_own(plain)) == as_lists(episodes)

    columns = {name: array.reshape(len(array), -1) for name, array in arrays.items()}
    squares = {name: arrays[name].reshape(-1, 2, 2) for name in ("observations", "next_observations")}
    variants = [
        ({name: array.astype(dtype) for name, array in arrays.items()}, {})
        for dtype in ("<f8", ">f8", ">f4", "<f2", np.longdouble, "u1", ">i2", "<i8", ">u8")
    ]
    variants += [
        (columns, {"chunks": True}),
        (arrays | squares, {"compression": "gzip", "shuffle": True, "fletcher32": True}),
        (arrays | {"infos/qpos": np.zeros(7), "metadata/algorithm": np.bytes_("SAC")}, {}),
    ]
    for number, (variant, options) in enumerate(variants):
        path = write_hdf5(tmp_path / "variant", variant, **options)
        assert datasets.copy(path).read_bytes() == plain.read_bytes(), number


def numbered_rows(count, terminals=(), timeouts=()):
    """Each row's observations and reward are its number."""
    rows = np.arange(count)
    return {
        "observations": np.repeat(rows[:, None], 4, 1),
        "actions": np.zeros(count),
        "rewards": rows,
        "terminals": np.isin(rows, terminals),
        "timeouts": np.isin(rows, timeouts),
    }


def outline(episodes):
    return [([row[0] for row in e["observations"]], e["rewards"], e["terminated"]) for e in episodes]


def test_without_next_observations_no_step_crosses_a_reset(datasets, tmp_path):
    rows = numbered_rows(11, terminals=[1, 7], timeouts=[4, 5, 7])
    assert outline(datasets.episodes(write_hdf5(tmp_path / "a.hdf5", rows))) == [
        ([0, 1, 1], [0, 1], True),
        ([2, 3, 4], [2, 3], False),  # what followed row 4 is unknown, and row 5 has no step at all
        ([6, 7, 7], [6, 7], True),
        ([8, 9, 10], [8, 9], False),
    ]
    rows = without(numbered_rows(3, terminals=[2]), "timeouts")
    assert outline(datasets.episodes(write_hdf5(tmp_path / "b.hdf5", rows))) == [
        ([0, 1, 2, 2], [0, 1, 2], True)
    ]


def test_with_next_observations_every_row_is_a_step_and_a_break_is_a_cut(datasets, tmp_path):
    rows = numbered_rows(8, terminals=[1], timeouts=[3])
    rows["next_observations"] = rows["observations"] + 1
    rows["next_observations"][5, 3] = 50
    episodes = datasets.episodes(write_hdf5(tmp_path / "a.hdf5", rows))
    assert outline(episodes) == [
        ([0, 1, 2], [0, 1], True),
        ([2, 3, 4], [2, 3], False),
        ([4, 5, 6], [4, 5], False),
        ([6, 7, 8], [6, 7], False),
    ]
    assert episodes[2]["observations"][-1] == [6, 6, 6, 50]


@pytest.mark.sanitized
def test_a_malformed_d4rl_file_is_refused_with_its_row_and_field(datasets, tmp_path):
    arrays = d4rl_arrays(make_episodes())
    cases = [
        *[
            (without(arrays, name), f"the field `{name}` is missing")
            for name in ("observations", "terminals")
        ],
        (arrays | {"timeouts": np.zeros(8)}, "`timeouts` has 8 rows, and must have 9"),
        (arrays | {"next_observations": np.zeros((9, 3))}, "`next_observations` has 3 numbers in a row"),
        (arrays | {"actions": np.zeros((9, 0))}, "`actions` has 0 numbers in a row"),
        (arrays | {"actions": np.zeros((9, 1025))}, "`actions` has 1025 numbers in a row"),
        (arrays | {"rewards": 1.0}, "`rewards` is a single value"),
        (arrays | {"rewards": np.array([b"x"] * 9)}, "`rewards` must hold real numbers"),
        (arrays | {"rewards": np.zeros(9, complex)}, "`rewards` must hold real numbers"),
        (without(arrays, "actions") | {"actions/x": np.zeros(9)}, "`actions` cannot be read as an array"),
        ({name: array[:0] for name, array in arrays.items()}, "it is empty"),
        (numbered_rows(1), "it is empty"),
        (changed(arrays, "observations", (5, 3), np.nan), "row 5: `observations`[3] is NaN"),
        (changed(arrays, "next_observations", (8, 1), -np.inf), "row 8: `next_observations`[1] is infinite"),
        (changed(arrays, "rewards", 0, -4e38), "row 0: `rewards` is -4e+38, which overflows float32"),
        (changed(arrays, "terminals", 7, 0.5), "row 7: `terminals` is 0.5, and must be 0 or 1"),
        (changed(arrays, "timeouts", 7, np.nan), "row 7: `timeouts` is nan, and must be 0 or 1"),
        (
            arrays | {"actions": np.zeros((9, 2))},
            "episode 0: `actions` has 2 numbers a step, and the env's have 1",
        ),
    ]
    for case, reason in cases:
        assert datasets.refusal(write_hdf5(tmp_path / "bad.hdf5", case)).startswith(reason)
    path = write_hdf5(tmp_path / "lzf.hdf5", arrays, compression="lzf")
    assert datasets.refusal(path).startswith('`observations` is compressed with "lzf"')


# Any kind.


@pytest.mark.sanitized
def test_a_damaged_or_foreign_file_is_refused(datasets, tmp_path):
    arrays = d4rl_arrays(make_episodes([2000]))
    hdf5 = write_hdf5(tmp_path / "sound.hdf5", arrays, compression="gzip").read_bytes()
    with h5py.File(tmp_path / "sound.hdf5") as file:
        chunk = file["rewards"].id.get_chunk_info(0).byte_offset
    own = write_own(tmp_path / "own", own_arrays(make_episodes())).read_bytes()
    for content, reason in [
        (b"", "the file is empty"),
        (b"observation,action\n1,2\n", "neither an HDF5 file nor a dataset that fastrl saved"),
        (hdf5[:-1], "cut short or damaged (truncated file"),
        (hdf5[:20], "cut short or damaged"),
        (hdf5[: chunk + 50] + bytes(50) + hdf5[chunk + 100 :], "row 0: `rewards` is damaged"),
        (own[:-1], "the file is cut short"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert reason in datasets.refusal(tmp_path / "bad")
    assert "no such file" in datasets.refusal(tmp_path / "absent")
    assert "the folder has neither" in datasets.refusal(tmp_path)
    with h5py.File(tmp_path / "sound.hdf5", "a"):
        assert "has it open for writing" in datasets.refusal(tmp_path / "sound.hdf5")
    assert datasets.client.leftovers() == []


@pytest.mark.sanitized
def test_a_malformed_file_of_fastrls_own_kind_is_refused(datasets, tmp_path):
    arrays = own_arrays(make_episodes())
    cases = [
        (without(arrays, "rewards"), {}, "the field `rewards` is missing"),
        (
            arrays | {"rewards": arrays["rewards"][:, None]},
            {},
            "`rewards` must be a 1-dimensional array of F32",
        ),
        (
            arrays | {"observations": arrays["observations"][:9]},
            {},
            "`observations` has 9 rows, and `episode_",
        ),
        (arrays | {"episode_terminated": np.zeros(2, np.uint8)}, {}, "`episode_terminated` has 2 rows"),
        (changed(arrays, "episode_lengths", 1, np.int32(-1)), {}, "episode 1: `episode_lengths` is -1"),
        (changed(arrays, "episode_lengths", 1, np.int32(2**31 - 1)), {}, "more than the limit of 2000000000"),
        (changed(arrays, "episode_terminated", 2, np.uint8(2)), {}, "episode 2: `episode_terminated` is 2"),
        (
            changed(arrays, "observations", (11, 2), np.float32("inf")),
            {},
            "episode 2, step 5: `observations`[2]",
        ),
        (changed(arrays, "actions", 3, np.float32("nan")), {}, "episode 1, step 0: `actions` is NaN"),
        (changed(arrays, "rewards", 8, np.float32("nan")), {}, "episode 2, step 4: `rewards` is NaN"),
        ({name: array[:0] for name, array in arrays.items()}, {}, "it is empty"),
        (arrays, {"format": "fastrl-policy"}, "not a dataset"),
        (arrays, {"format_version": "2"}, 'format version "2"'),
    ]
    for case, metadata, reason in cases:
        assert reason in datasets.refusal(write_own(tmp_path / "bad", case, **metadata))


def test_actions_must_lie_in_the_envs_space(datasets, tmp_path):
    def dataset(*actions):
        rows = numbered_rows(len(actions), terminals=[len(actions) - 1]) | {"actions": np.array(actions)}
        return write_hdf5(tmp_path / "actions.hdf5", rows)

    choices = {"env": "ShiftedChoices", "algo": "dqn"}
    for actions, job, reason in [
        ([0, -1.001], {}, "episode 0, step 1: `actions`[0] is -1.001, outside the action space's [-1, 1]"),
        ([0.6], {"action_bounds": [-0.5, 0.5]}, "is 0.6, outside the action space's [-0.5, 0.5]"),
        ([[0.5, 301]], {"env": "OffsetBox"}, "`actions`[1] is 301, outside the action space's [-100, 300]"),
        ([0, 0.5], choices, "step 1: `actions`[0] is 0.5, and the env takes whole numbers from -1 to 1"),
        ([2], choices, "`actions`[0] is 2, and"),
        ([-2], choices, "`actions`[0] is -2, and"),
        ([0], {"env": "Pendulum-v1"}, "`observations` has 4 numbers a step, and the env's have 3"),
        ([0], {"frame_stack": 2}, "`observations` holds single frames, and frame_stack is 2"),
    ]:
        assert reason in datasets.refusal(dataset(*actions), **job)
    for actions, job in [
        ([1, -1, 1.000001], {}),
        ([[0, 300.0001], [1, -100]], {"env": "OffsetBox"}),
        ([-1, 0, 1], choices),
    ]:
        words = datasets.words("submit", dataset(*actions), job)
        assert datasets.client.json(*words, "--watch")["state"] == "succeeded"


def test_a_relative_path_starts_from_where_it_was_written(client):
    def steps(*words):
        return client.json("check", *words)["dataset"]["steps"]

    (client.cwd / "jobs").mkdir()
    for folder, length in ((client.cwd, 20), (client.cwd / "jobs", 30)):
        episodes = make_episodes([length])
        episodes[0].observations = episodes[0].observations[:, :3]
        write_hdf5(folder / "data.hdf5", d4rl_arrays(episodes))
    job = CLONING | {"env": "Pendulum-v1", "steps": 20, "dataset": "data.hdf5"}
    (client.cwd / "jobs/job.yaml").write_text(json.dumps(job))
    assert steps("jobs/job.yaml") == 30
    assert steps("jobs/job.yaml", "--set", "dataset=data.hdf5") == 20

    client.json("train", "jobs/job.yaml", "--out", "first")
    client.json("train", "first/job.yaml", "--out", "second")
    first, second = ((client.cwd / run / "policy.safetensors").read_bytes() for run in ("first", "second"))
    assert first == second
    assert "30 steps" in (client.cwd / "second/log").read_text()
    assert client.leftovers() == []


def test_the_setting_is_required_offline_and_refused_on_policy(client):
    assert "bc learns from a dataset, and the job has none" in client.refusal("check", *job_flags(CLONING))
    assert "dataset" in client.refusal("check", *job_flags(SMALL_SAC | {"algo": "ppo", "dataset": "x"}))
    assert "save_dataset" in client.refusal("check", *job_flags(CLONING | {"save_dataset": True}))
