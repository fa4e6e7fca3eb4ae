"""Every entry of rl-baselines3-zoo for fastrl's algorithms, against what the zoo's own code makes of it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import torch
import yaml
from zoo_referee import import_manager, zoo_settings

ALGOS = ["a2c", "ppo", "ppo_lstm", "dqn", "ddpg", "td3", "sac", "tqc", "crossq"]
LACKED = r"HerReplayBuffer|GELU"
# The referee reads these off the model that they built.
SPENT_ON_OTHERS = {"policy_kwargs", "action_noise", "optimizer_class", "optimizer_kwargs"}


@pytest.fixture(scope="module")
def zoo_package(source_dir, build_dir):
    cache = re.search(r"\nFASTRL_DEPS_DIR:\w+=(.*)", (build_dir / "CMakeCache.txt").read_text())[1]
    version = re.search(r"rl_zoo3==(.*)", (source_dir / "tests/unpacked.txt").read_text())[1]
    package = Path(cache) / f"rl_zoo3-{version}" / "rl_zoo3"
    assert package.is_dir(), "./dev test python unpacks it"
    return package


@pytest.fixture(scope="module")
def manager(zoo_package):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more only spin, over networks this small
    yield import_manager(zoo_package)
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def built_in(bin_dir):
    listed = subprocess.run([bin_dir / "fastrl-client", "envs", "--json"], capture_output=True, check=True)
    return [env["name"] for env in json.loads(listed.stdout)["envs"]]


@pytest.fixture
def resolve(build_dir, tmp_path):
    """The job's settings, or None if it is refused, and the notes or the refusal. The env need not exist."""

    def run(**job):
        (tmp_path / "job.json").write_text(json.dumps(job))
        command = [build_dir / "tests" / "formats_driver", "job", tmp_path / "job.json"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode in (0, 2)
        return json.loads(result.stdout.splitlines()[0]) if result.returncode == 0 else None, result.stderr

    return run


def lacked_features(entry):
    wrappers = entry.get("env_wrapper", [])
    wrappers = [wrappers] if isinstance(wrappers, str) else wrappers
    names = [wrapper if isinstance(wrapper, str) else next(iter(wrapper)) for wrapper in wrappers]
    return [name for name in names if not name.endswith((".FrameSkip", ".AtariWrapper"))] + re.findall(
        LACKED, str(entry)
    )


def env_for(name, built_in):
    """The built-in env that an entry serves, or else a Gymnasium env that gets it."""
    newest = re.sub(r"-v[234]$", "-v5", name)
    if newest in built_in:
        return newest
    return "gym:" + {"atari": "ALE/Pong-v5", "default": "Unlisted-v0"}.get(name, name)


def assert_as_in_the_zoo(ours, notes, plain, theirs, given):
    plain = {"pessimistic_value_loss": False} | plain  # listed only beside clip_range_vf
    if "gae_lambda" in ours:
        plain["chunk_steps"] = theirs["n_steps"]
    for name, value in ours.items():
        if isinstance(value, str) and value.startswith("lin_"):
            value = ("lin", float(value[4:]))
        assert value == theirs.get(name, plain.get(name)), name  # what the zoo does not have stays as it is
    for name in given - set(ours) - SPENT_ON_OTHERS:
        assert re.search(rf": {name} (has no effect|changes nothing)", notes), name


def documented_counts(source_dir, algo):
    row = re.search(rf"^\| `{algo}\.yml` \|(.*)\|$", (source_dir / "docs/zoo.md").read_text(), re.MULTILINE)
    return [int(cell) for cell in row[1].split("|")]


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
@pytest.mark.parametrize("algo", ALGOS)
def test_each_entry_resolves_as_in_the_zoo_or_names_what_it_lacks(
    algo, zoo_package, manager, resolve, built_in, source_dir, tmp_path
):
    file = zoo_package / "hyperparams" / f"{algo}.yml"
    entries = yaml.safe_load(file.read_text())
    lines = file.read_text().splitlines()
    for_built_in = refused = 0
    for name, entry in entries.items():
        env = env_for(name, built_in)
        ours, notes = resolve(zoo=str(file), env=env)
        if algo == "ppo_lstm" and "Lstm" not in entry["policy"]:  # which the zoo cannot train either
            assert ours is None and "needs a recurrent policy" in notes
            refused += 1
            continue
        if lacked := lacked_features(entry):
            assert ours is None and env not in built_in, name
            assert all(feature in notes for feature in lacked), notes
            assert "FrameSkip" not in notes
            line = re.search(rf'{re.escape(str(file))}:(\d+): the entry "{name}" cannot be used', notes)[1]
            assert lines[int(line) - 1].startswith(f"{name}:")
            refused += 1
            continue
        assert ours, notes
        assert (f'so it gets "{name}"' in notes) == (env.removeprefix("gym:") != name)
        env_id = "Unlisted-v0" if name == "default" else name
        theirs, given = zoo_settings(manager, file, algo, env_id, tmp_path)
        assert_as_in_the_zoo(
            ours, notes, resolve(algo=ours["algo"], env=env, policy=ours["policy"])[0], theirs, given
        )
        for_built_in += env in built_in
    counts = [len(entries), len(entries) - refused, for_built_in, refused]
    assert counts == documented_counts(source_dir, algo)


@pytest.mark.parametrize("algo", ALGOS)
def test_the_daemon_accepts_each_entry_for_a_built_in_env(algo, zoo_package, built_in, bin_dir, tmp_path):
    file = zoo_package / "hyperparams" / f"{algo}.yml"
    envs = [env for name in yaml.safe_load(file.read_text()) if (env := env_for(name, built_in)) in built_in]
    (tmp_path / "all.json").write_text(json.dumps({"zoo": str(file), "grid": {"env": envs}}))
    command = [
        bin_dir / "fastrl-client",
        "sweep",
        tmp_path / "all.json",
        "--out",
        tmp_path / "out",
        "--dry-run",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert envs and all(f"env={env}" in result.stdout for env in envs)


# Forms that people's own files have, and the zoo's do not.
OWN_ENTRIES = [
    ("ppo", "learning_rate: cos_2e-4\nclip_range_vf: constant_0.5\ntarget_kl: ~\ngamma: 0.5\ngamma: 0.9"),
    ("ppo", "normalize: {clip_obs: 5, gamma: 0.5}\ngamma: 0.9\nframe_stack: 3\nsde_sample_freq: 4"),
    ("ppo", "normalize: dict(norm_reward=False, gamma=.5, training=True)"),
    ("ppo", "normalize: '{}'\npolicy_kwargs: 'dict(net_arch=dict(pi=[8]), activation_fn=th.nn.ELU)'"),
    ("ppo", "policy_kwargs: 'dict(net_arch=[dict(pi=[8], vf=[4, 4])], share_features_extractor=False)'"),
    ("ppo", "policy_kwargs: {net_arch: [16], log_std_init: -1}\nenv_wrapper: rl_zoo3.wrappers.FrameSkip"),
    ("ppo", "env_wrapper: [{rl_zoo3.wrappers.FrameSkip: {skip: 3}}, gymnasium.wrappers.FlattenObservation]"),
    ("a2c", "use_rms_prop: true\npolicy_kwargs: dict(optimizer_class=th.optim.Adam)"),
    ("a2c", "rms_prop_eps: 0.1\npolicy_kwargs: dict(optimizer_class=th.optim.RMSprop)"),
    ("a2c", "policy_kwargs: dict(optimizer_class=th.optim.RMSprop, optimizer_kwargs=dict(eps=1e-3))"),
    ("a2c", "policy_kwargs: dict(optimizer_class=RMSpropTFLike)"),
    ("a2c", "policy_kwargs: dict(optimizer_kwargs=dict(eps=1e-3, weight_decay=0.1))"),
    ("sac", "ent_coef: auto_0.1\ntrain_freq: [2, step]\npolicy_kwargs: dict(log_std_init=-1, net_arch=None)"),
    ("sac", "n_steps: 3\npolicy_kwargs: \"{'net_arch': {'pi': (8,), 'qf': (4, 4)}, 'n_critics': 3}\""),
    ("td3", "noise_type: ' normal_noise'\nnoise_std: 0.3\ntrain_freq: [1, episode]\ngradient_steps: -1"),
]


@pytest.mark.filterwarnings("ignore:As shared layers")
@pytest.mark.parametrize(("algo", "lines"), OWN_ENTRIES)
def test_other_forms_resolve_as_in_the_zoo(algo, lines, manager, resolve, tmp_path):
    file = tmp_path / f"{algo}.yml"
    entry = "policy: MlpPolicy\nn_timesteps: !!float 1e4\n" + lines
    file.write_text("Pendulum-v1:\n  " + entry.replace("\n", "\n  "))
    ours, notes = resolve(zoo=str(file), env="Pendulum-v1")
    assert ours, notes
    theirs, given = zoo_settings(manager, file, algo, "Pendulum-v1", tmp_path)
    assert_as_in_the_zoo(ours, notes, resolve(algo=algo, env="Pendulum-v1")[0], theirs, given)


def test_the_zoo_preset_has_the_zoo_s_settings(zoo_package, resolve, source_dir):
    for entry in yaml.safe_load((source_dir / "presets/zoo.yaml").read_text()):
        pacing = {
            name: value for name, value in entry["settings"].items() if name in ("chunk_steps", "policy_lag")
        }
        for env in entry["envs"]:
            job = {"algo": entry["algo"], "env": env}
            from_zoo, _ = resolve(zoo=str(zoo_package / "hyperparams"), **job, **pacing)
            assert from_zoo and from_zoo == resolve(preset="zoo", **job)[0]


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn"])
def test_the_atari_preset_has_the_zoo_s_settings(algo, zoo_package, resolve):
    job = {"algo": algo, "env": "gym:ALE/Pong-v5"}
    from_zoo, _ = resolve(zoo=str(zoo_package / "hyperparams"), eval_max_steps=27_000, **job)
    assert from_zoo and from_zoo == resolve(preset="atari", **job)[0]


def test_a_recurrent_policy_gets_a_folder_s_ppo_lstm_file(zoo_package, resolve):
    folder, job = zoo_package / "hyperparams", {"env": "gym:PongNoFrameskip-v4"}
    ours, _ = resolve(zoo=str(folder), algo="ppo", policy="CnnLstmPolicy", **job)
    assert ours["lstm_hidden_size"] == 128 and ours == resolve(zoo=str(folder / "ppo_lstm.yml"), **job)[0]


def test_the_page_s_examples_run_as_it_says(zoo_package, source_dir, bin_dir, tmp_path):
    def run(script):
        environment = os.environ | {"PATH": f"{bin_dir}:{os.environ['PATH']}"}
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )

    page = (source_dir / "docs/zoo.md").read_text()
    blocks = dict(re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "hyperparams").symlink_to(zoo_package / "hyperparams")
    commands = run(blocks["sh"])
    assert commands.returncode == 0, commands.stderr
    assert re.search(r'note: hyperparams/sac.yml:\d+: HalfCheetah-v5 .* "HalfCheetah-v4"', commands.stderr)
    assert "\ngamma: 0.98\n" in commands.stdout and "\nlearning_starts: 10000\n" in commands.stdout
    (trained,) = (tmp_path / "runs").iterdir()
    assert "zoo" not in yaml.safe_load((trained / "job.yaml").read_text())
    evaluated = json.loads(run(f"fastrl-client eval runs/{trained.name}/policy.safetensors --json").stdout)
    assert evaluated["eval_return_mean"] > 400

    (tmp_path / "sweep.yaml").write_text(blocks["yaml"])
    assert len(run("fastrl-client sweep sweep.yaml --out swept --dry-run").stdout.splitlines()) == 9
    refused = run("fastrl-client check --zoo hyperparams/sac.yml --env gym:FetchReach-v1")
    assert (refused.returncode, refused.stderr) == (2, "fastrl-client: " + blocks[""])
