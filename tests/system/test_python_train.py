"""fastrl.train, from this process and from scripts."""

import importlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import threading

import fastrl
import gymnasium
import numpy as np
import pytest
import yaml
from daemon_process import DEADLINE_SECONDS, wait_until
from package_envs import TINY, Pays


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recorded(run):
    return yaml.safe_load((run.run_dir / "job.yaml").read_text())


def test_python_values_give_the_job_that_flags_give(client, tmp_path, capsys):
    class ReLU:
        pass

    run = fastrl.train(
        "CartPole-v1",
        total_timesteps=np.float64(1e2),
        seed=np.int64(3),
        n_steps=np.array(50),
        batch_size=25,
        gamma=np.float32(0.98),
        learning_rate="lin_1e-3",
        ent_coef=1e-05,
        clip_range_vf=None,
        normalize={"norm_reward": np.False_},
        policy_kwargs={"net_arch": {"pi": (8, 8), "vf": np.array([4])}, "activation_fn": ReLU},
    )
    assert re.fullmatch(r"ppo on CartPole-v1, seed 3\n100%  100/100 .*\n", capsys.readouterr().err)
    assert (run.state, run.steps, run.updates) == ("succeeded", 100, 40)
    assert run.run_dir.parent == tmp_path / "runs"
    assert run.metrics()["eval/episodic_return"].values.tolist() == [run.eval_return_mean]
    assert fastrl.read_metrics(run, "losses/entropy")["losses/entropy"].steps.tolist() == [50, 100]
    assert fastrl.evaluate(run, seed=3).return_mean == run.eval_return_mean

    text = (
        "{algo: ppo, env: CartPole-v1, steps: 100, seed: 3, n_steps: 50, batch_size: 25, gamma: 0.98, "
        "learning_rate: lin_1e-3, ent_coef: 0.00001, normalize: {norm_reward: false}, "
        "net_arch: {pi: [8, 8], vf: [4]}, activation_fn: relu}"
    )
    (client.cwd / "job.yaml").write_text(text)
    client.run("train", "job.yaml", "--out", "run")
    from_file = fastrl.train(job_file=client.cwd / "job.yaml", out="-o u't", progress=False)
    assert capsys.readouterr().err == ""
    for name in ("job.yaml", "policy.safetensors"):
        assert (
            len({(path / name).read_bytes() for path in (client.cwd / "run", run.run_dir, from_file.run_dir)})
            == 1
        )


def test_paths_presets_and_zoo_files(tmp_path):
    first = fastrl.train("Pendulum-v1", "sac", preset="small", steps=5, eval_episodes=0, out="é #1\u00a0😀")
    assert first.best_policy is None and first.eval_return_mean is None
    assert recorded(first)["batch_size"] == 128
    (tmp_path / "sac.yml").write_text("Pendulum-v1: {n_timesteps: 7, policy: MlpPolicy, tau: 0.5}")
    run = fastrl.train("Pendulum-v1", zoo=tmp_path / "sac.yml", init_from=first, net_arch=[64, 64], seed=None)
    assert (run.algo, run.steps, recorded(run)["tau"]) == ("sac", 7, 0.5)
    assert recorded(run)["init_from"].startswith(str(first.run_dir))
    assert fastrl.export(run, "policy.onnx").read_bytes() != fastrl.export(run, "policy.c").read_bytes()


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("CartPole-v1", {"gama": 1}, '^unknown setting "gama" for ppo; did you mean "gamma"'),
        ("CartPole-v1", {"gamma": float("nan")}, "^gamma must be a number from 0 to 1"),
        ("CartPole-v1", {"gamma": "1, tau: 2"}, "^gamma must be a number"),
        ("CartPole-v1", {"learning_rate": lambda left: left}, "write a schedule as"),
        ("CartPole-v1", {"net_arch": {64}}, "net_arch cannot be a set"),
        ("CartPole-v1", {"net_arch": [], "policy_kwargs": {"net_arch": []}}, "net_arch is given twice"),
        ("CartPole-v1", {"out": "a\0b"}, "is not a path"),
        (None, {}, "give an env"),
        (7, {}, "env must be an id"),
        (lambda: Pays(), {"gama": 1}, "unknown setting"),
        (lambda: Pays(), {"gama": 1, "out": "new/folder"}, "unknown setting"),
        (lambda lock=threading.Lock(): Pays(), {}, "cannot be sent to another process"),  # noqa: B008
        (gymnasium.vector.SyncVectorEnv([Pays]), {}, "is a vector env"),
        (gymnasium.make("Hopper-v5"), {}, "would lose any change"),
    ],
)
def test_a_refusal_is_an_input_error_and_leaves_nothing(env, settings, message, tmp_path, capsys):
    with pytest.raises(fastrl.InputError, match=message):
        fastrl.train(env, **settings)
    assert not list(tmp_path.iterdir())
    assert capsys.readouterr().err == ""


def test_an_importable_class_goes_by_name_with_its_arguments():
    run = fastrl.train(Pays, env_kwargs={"reward": 1e-05}, **TINY)
    assert run.env == "python:package_envs:Pays"
    assert run.eval_return_mean == pytest.approx(3e-05)


def test_a_task_file_and_a_plug_in_go_by_their_paths(source_dir, build_dir, tmp_path):
    task = tmp_path / "own.yaml"
    shutil.copy(source_dir / "tasks/hopper.yaml", task)
    shutil.copy(build_dir / "share/fastrl/models/hopper.xml", tmp_path)
    policy = fastrl.train(task, eval_max_steps=5, **TINY).policy
    parts = {name: np.ones(shape) for name, shape in policy.observation_shapes.items()}
    flat = np.ones(sum(part.size for part in parts.values()))
    assert len(parts) > 1 and np.array_equal(policy.predict(parts), policy.predict(flat))
    assert len(policy.action_names) == len(policy.predict(flat))

    source = source_dir / "examples/plugin/ferry.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{fastrl.get_include()}", source, "-o", "sim.so", "-lm"], check=True
    )
    assert fastrl.train(tmp_path / "sim.so", **TINY).policy.env == "plugin:sim.so"


def test_an_instance_is_copied():
    assert fastrl.train(gymnasium.wrappers.TimeLimit(Pays(5), 2), **TINY).eval_return_mean == 10


def test_ids_of_gymnasium_and_of_this_process(monkeypatch, tmp_path):
    assert fastrl.train("FrozenLake-v1", **TINY | {"eval_episodes": 0}).env == "gym:FrozenLake-v1"
    spec = gymnasium.envs.registration.EnvSpec(
        "Short-v0", gymnasium.spec("CartPole-v1").entry_point, max_episode_steps=4
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    (tmp_path / "a2c.yml").write_text("Short-v0: {n_timesteps: 7, policy: MlpPolicy, gamma: 0.5}")
    run = fastrl.train("Short-v0", zoo="a2c.yml", **TINY)
    assert (run.eval_return_mean, recorded(run)["gamma"]) == (4, 0.5)


SCRIPT = """
import fastrl, numpy as np
from package_envs import TINY, Pays
print("the script runs")

class Own(Pays):
    def __init__(self, table, pair, bonus):
        assert type(pair) is tuple
        super().__init__(table.sum() + bonus)

kwargs = {"table": np.arange(4), "pair": (1, 2), "bonus": 1}
print(fastrl.train(Own, env_kwargs=kwargs, out="run", **TINY).eval_return_mean)
"""


def test_a_factory_may_make_an_id_that_an_imported_package_registered(monkeypatch, tmp_path):
    (tmp_path / "registers.py").write_text(
        "import gymnasium\nfrom package_envs import Pays\ngymnasium.register('Own/Pays-v0', 'registers:Pays')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("registers")
    try:
        assert fastrl.train(lambda: gymnasium.make("Own/Pays-v0"), **TINY).state == "succeeded"
    finally:
        del gymnasium.registry["Own/Pays-v0"], sys.modules["registers"]


def test_a_policy_may_be_one_of_stable_baselines_classes():
    class RecurrentActorCriticPolicy:
        pass

    run = fastrl.train("CartPole-v1", policy=RecurrentActorCriticPolicy, lstm_hidden_size=2, **TINY)
    assert run.policy.state_size == 4
    action, state = run.policy.predict(np.ones(4), None, np.ones(1, bool), False)  # in its order
    assert action in (0, 1) and state.any()


def test_an_array_that_is_only_flattened_is_warned_of():
    def make():
        env, shape = Pays(), (3, 36, 36)
        space = gymnasium.spaces.Dict(camera=gymnasium.spaces.Box(0, 1, shape))
        return gymnasium.wrappers.TransformObservation(env, lambda _: {"camera": np.zeros(shape)}, space)

    run = fastrl.train(make, policy="MultiInputPolicy", **TINY)
    assert "warning: an array of three axes is only flattened" in (run.run_dir / "log").read_text()


def test_a_scripts_class_is_saved_with_the_run(client, package_env, source_dir):
    (client.cwd / "script.py").write_text(
        f"import sys; sys.path.append({str(source_dir / 'tests/system')!r}){SCRIPT}"
    )
    output = subprocess.check_output(
        [sys.executable, "script.py"], cwd=client.cwd, env=package_env, stderr=subprocess.STDOUT, text=True
    )
    assert output == "the script runs\n21.0\n"
    (client.cwd / "script.py").unlink()
    (client.cwd / "run").rename(client.cwd / "moved")
    assert client.json("eval", "moved", "--env-kwargs", "{bonus: 2}")["eval_return_mean"] == 24


def test_an_envs_exception_shows_its_traceback_and_a_mended_env_goes_on(tmp_path, capsys):
    class Divides(Pays):
        def step(self, action):
            print("about to divide")
            return super().step(1 / self.reward)

    with pytest.raises(
        fastrl.EnvError, match=r"(?s)Traceback.*in step.*1 / self.reward.*ZeroDivisionError"
    ) as caught:
        fastrl.train(lambda: Divides(0), out="run", **TINY)
    assert caught.value.job.state == "failed"
    assert capsys.readouterr().err == ""
    assert "about to divide" in (tmp_path / "run/log").read_text()

    assert fastrl.train(lambda: Pays(2), out="run", **TINY).eval_return_mean == 6
    assert fastrl.evaluate("run", env=lambda: Pays(4), episodes=1) == fastrl.Evaluation(12, 0, 3, 1, 0)
    saved = (tmp_path / "run/fastrl-env.pkl").read_bytes()
    assert fastrl.train(lambda: Pays(3), out="run", **TINY).eval_return_mean == 6
    assert "holds a finished run, so nothing was trained" in capsys.readouterr().err
    with pytest.raises(fastrl.InputError, match="gamma"):
        fastrl.train(lambda: Pays(3), out="run", gamma=0.5, **TINY)
    assert (tmp_path / "run/fastrl-env.pkl").read_bytes() == saved


ENDLESS = "import fastrl; fastrl.train('CartPole-v1', steps=1e12, n_steps=64, log_every=64, out='run')"


def start_script(client, package_env, code, **options):
    env = client.env | {"PYTHONPATH": package_env["PYTHONPATH"]}
    script = subprocess.Popen(
        [sys.executable, "-c", code], cwd=client.cwd, env=env, start_new_session=True, **options
    )
    client.started.append(script)
    return script


def test_ctrl_c_and_death_pause_the_job_and_leave_no_process(client, package_env):
    metrics, steps = client.cwd / "run/metrics.csv", 0
    for number in (signal.SIGINT, signal.SIGKILL):
        size = metrics.stat().st_size if steps else 100
        script = start_script(client, package_env, ENDLESS, stderr=subprocess.PIPE, text=True)
        wait_until(lambda: metrics.exists() and metrics.stat().st_size > size)  # noqa: B023
        with pytest.raises(fastrl.InputError, match="a job is running in"):
            fastrl.train(lambda: Pays(), out=metrics.parent)
        os.killpg(script.pid, number)
        said = script.communicate(timeout=DEADLINE_SECONDS)[1]
        assert script.returncode == -number
        if number == signal.SIGINT:
            assert re.search(r"KeyboardInterrupt: paused at step \d+.*train again with out=", said)
            assert not client.leftovers()
        wait_until(lambda: not client.leftovers())
        result = json.loads((client.cwd / "run/result.json").read_text())
        assert result["state"] == "paused" and result["steps"] > steps
        steps = result["steps"]
    entropy = fastrl.read_metrics(metrics.parent)["losses/entropy"]
    assert entropy.steps.tolist() == list(range(64, steps + 1, 64))


def test_progress_is_redrawn_on_a_terminal(client, package_env):
    ours, theirs = pty.openpty()
    script = start_script(
        client, package_env, "import fastrl; fastrl.train('CartPole-v1', steps=1)", stderr=theirs
    )
    assert script.wait(DEADLINE_SECONDS) == 0
    assert re.search(r"\r\S*━.*100% .*\033\[K\r\n$", os.read(ours, 65536).decode())
    os.close(ours), os.close(theirs)


def test_progress_is_redrawn_in_a_notebook(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    fastrl.train("CartPole-v1", steps=1)
    shown = capsys.readouterr()
    assert re.search(r"\r[━#]+ 100% .*\n$", shown.out) and "\033" not in shown.out and not shown.err
