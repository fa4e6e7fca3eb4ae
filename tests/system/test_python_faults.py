"""How the Python bridge finds an env, and what it says of one that is missing or misbehaves."""

import sys

import gymnasium
import pytest
from bridge_rig import failure, refusal
from gymnasium import spaces
from python_envs import Scripted

MODULE = """
import gymnasium
from python_envs import Scripted

class Maze(Scripted):
    made = []

    def __init__(self, width, walls=()):
        super().__init__(observation=[width, len(walls)])
        walls and walls.clear()

    @classmethod
    def small(cls):
        return cls(2)

instance = Maze(1)
gymnasium.register("Mine/Maze-v1", Maze, kwargs={"width": 5})
"""


@pytest.fixture(scope="module", autouse=True)
def users_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    (folder / "my_maze.py").write_text(MODULE)
    (folder / "my_needy.py").write_text("import not_installed_anywhere\n")
    (folder / "my_typo.py").write_text("def make(:\n")
    sys.path.append(str(folder))
    yield
    sys.path.remove(str(folder))


@pytest.mark.parametrize(
    ("env", "kwargs", "observation"),
    [
        ("python:my_maze:Maze", {"width": 3, "walls": [1, 2]}, [3, 2]),
        ("python:my_maze:Maze.small", {}, [2, 0]),
        ("gym:my_maze:Mine/Maze-v1", {"walls": [1]}, [5, 1]),
    ],
)
def test_an_env_is_found_and_each_copy_has_its_own_kwargs(drive, env, kwargs, observation):
    assert drive(env, kwargs, slots=2).observations.tolist() == [observation] * 2


@pytest.mark.parametrize(
    ("env", "kwargs", "message"),
    [
        ("gym:Taxy-v3", {}, "Did you mean: `Taxi`? If a module registers it, write gym:MODULE:Taxy-v3"),
        ("gym:Taxi-v1", {}, "Please use `Taxi-v3`"),
        ("gym:Taxi-v9", {}, "`v3`"),
        ("gym:two words", {}, "is no Gymnasium id"),
        ("gym:", {}, "the id is missing"),
        ("gym:no_such_module:Taxi-v3", {}, 'no module "no_such_module"'),
        ("gym:FrozenLake-v1", {"is_slipery": 0}, 'unknown key "is_slipery"; did you mean "is_slippery"?'),
        ("python:my_maze", {}, "the callable is missing"),
        ("python:my_maze.py:Maze", {}, "leave out the .py"),
        ("python:envs/maze:Maze", {}, "write envs.maze"),
        ("python:no_such.module:Maze", {}, 'no module "no_such.module"'),
        ("python:my_maze:Mace", {}, 'my_maze.py) has no "Mace"; did you mean "Maze"?'),
        ("python:my_maze:instance", {}, "name a class, or a function that makes a new env"),
        ("python:my_maze:Maze", {}, 'the env needs "width"; give it in env_kwargs'),
        ("python:my_maze:Maze", {"width": 1, "%s": 2}, 'unknown key "%s"; this env takes width, walls'),
        ("python:python_envs:Bandit", {"arms": 2}, 'unknown key "arms"; this env takes none'),
    ],
)
def test_a_wrong_name_is_bad_input(drive, env, kwargs, message):
    assert message in refusal(lambda: drive(env, kwargs))


class OldReset(Scripted):
    def reset(self):
        return self.observation


class OldResult(Scripted):
    def reset(self, seed):
        return self.observation


class OldStep(Scripted):
    def step(self, action):
        return self.observation, 0, False, {}


def without_spaces():
    env = Scripted()
    del env.action_space
    return env


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (OldReset, "reset() takes no seed, as in the old Gym"),
        (OldResult, "not (observation, info)"),
        (OldStep, "step() gave 4 values, as in the old Gym"),
        (lambda: gymnasium.make_vec("Taxi-v3", 2), "SyncVectorEnv is a vector env; make a single env"),
        (lambda: None, "it gave None, which has no reset()"),
        (lambda: Scripted, "it gave the class Scripted; return an instance"),
        (without_spaces, "its action_space is None"),
    ],
)
def test_what_is_no_gymnasium_env_is_refused(drive, factory, message):
    assert message in refusal(lambda: drive(factory).step())


def test_one_instance_cannot_fill_two_slots(drive):
    env = Scripted()
    assert "the same env twice" in refusal(lambda: drive(lambda: gymnasium.Wrapper(env), slots=2))
    assert env.closed == 1


def test_copies_must_be_alike(drive):
    envs = iter(made := [Scripted(spaces.Discrete(2)), Scripted(spaces.Discrete(3))])
    assert "its copies differ" in refusal(lambda: drive(lambda: next(envs), slots=2))
    assert [env.closed for env in made] == [1, 1]


def test_every_copy_is_closed_once_though_one_fails_to(drive, capsys):
    envs = iter(made := [Scripted(close=lambda: 1 / 0), Scripted(), Scripted()])
    drive(lambda: next(envs), slots=3).close()
    assert [env.closed for env in made[1:]] == [1, 1]
    assert "close() raised ZeroDivisionError" in capsys.readouterr().err


def raising(error):
    def step(action):
        raise error

    return Scripted(step=step)


def test_a_traceback_has_only_the_users_frames(drive, capsys):
    said = failure(drive(raising(ValueError("100%s\0 \udcff é"))).step).splitlines()
    assert said[0].endswith(r", step 1: step() raised ValueError: 100%s\0 \udcff é")
    assert said[1] == "Traceback (most recent call last):"
    assert [line.split('"')[1] for line in said if line.startswith("  File")] == [__file__]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("error", "message"),
    [(SystemExit(0), "step() called sys.exit(0)"), (KeyboardInterrupt(), "step() raised KeyboardInterrupt")],
)
def test_an_env_cannot_end_the_process(drive, error, message):
    assert message in failure(drive(raising(error)).step)


def test_a_long_traceback_keeps_both_ends_and_is_whole_on_standard_error(drive, capsys):
    def ping(depth):
        return pong(depth - 1)

    def pong(depth):
        return ping(depth) if depth else {}["é" * 5000]

    said = failure(drive(Scripted(step=lambda action: ping(100))).step)
    assert len(said.encode()) < 3800 and "more lines" in said
    assert "in <lambda>" in said.splitlines()[2] and said.splitlines()[-1].startswith("KeyError: 'é")
    assert capsys.readouterr().err.count("in ping") == 100


@pytest.mark.parametrize(
    ("env", "texts"),
    [
        ("python:my_needy:make", ["raised ModuleNotFoundError", 'my_needy.py", line 1']),
        ("python:my_typo:make", ["raised SyntaxError", 'my_typo.py", line 1']),
        (lambda: len(1), ["raised TypeError", "len(1)"]),
    ],
)
def test_a_fault_inside_the_users_code_is_no_bad_input(drive, env, texts):
    said = failure(lambda: drive(env))
    assert all(text in said for text in texts) and "importlib" not in said and "_bridge" not in said


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "step() gave None, not (observation, "),
        (([0, 0], 0, False, False, None), "info is None, not a dict"),
    ],
)
def test_a_malformed_step_is_named(drive, result, message):
    assert message in failure(drive(Scripted(step=lambda action: result)).step)
