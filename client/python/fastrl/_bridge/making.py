"""From `gym:ID` or `python:MODULE:CALLABLE` to a Gymnasium env."""

import difflib
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from fastrl import _hosting
from fastrl._bridge.faults import RefusalError, say, show

Env = gymnasium.Env[Any, Any]
Maker = Callable[[str, dict[str, Any]], Env]
ATARI_ID = re.compile(r"ALE/.*|\w+NoFrameskip(-v\d+)?")
PORTING = "port it to Gymnasium, or wrap it with shimmy's GymV21CompatibilityV0"


def _suggest(typed: str, names: Iterable[str]) -> str:
    near = difflib.get_close_matches(typed, list(names), 1)
    return f'; did you mean "{near[0]}"?' if near else ""


def _import(name: str) -> ModuleType:
    if "/" in name or name.startswith(".") or not name:
        raise RefusalError(f'"{name}" is no module; write envs.maze for envs/maze.py, or set python_path')
    _hosting.import_from_working_dir()
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and lacks another
        advice = (
            "leave out the .py" if name.endswith(".py") else "install it there, or set python or python_path"
        )
        raise RefusalError(f'no module "{name}" in {Path.cwd()} or for {sys.executable}; {advice}') from None


def _find_callable(target: str) -> Callable[..., Any]:
    module, _, path = target.partition(":")
    if not path:
        raise RefusalError("the callable is missing; write python:MODULE:CALLABLE")
    found: Any = _import(module)
    owner = f'module "{module}" ({getattr(found, "__file__", None) or "no file"})'
    for name in path.split("."):
        try:
            found, owner = getattr(found, name), name
        except AttributeError:
            raise RefusalError(f'{owner} has no "{name}"{_suggest(name, dir(found))}') from None
    if not callable(found):
        raise RefusalError(f"{path} is {show(found)}; name a class, or a function that makes a new env")
    return found  # type: ignore[no-any-return]


def _keywords(maker: Callable[..., Any] | None) -> list[str]:
    try:
        parameters = inspect.signature(maker).parameters.values() if maker else ()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def _refuse_kwargs(error: TypeError, kwargs: dict[str, Any], maker: Callable[..., Any] | None) -> None:
    """Returns if the error is not about env_kwargs."""
    known = _keywords(maker)
    unknown = re.search(r"got an unexpected keyword argument '([^']*)'", str(error))
    if key := next(
        (key for key in kwargs if (unknown and key == unknown[1]) or "takes no arg" in str(error)), ""
    ):
        advice = _suggest(key, set(known) - {key}) or f"; this env takes {', '.join(known) or 'none'}"
        raise RefusalError(f'env_kwargs: unknown key "{key}"{advice}') from None
    missing = re.search(r"missing \d+ required [\w-]+ arguments?: '(\w+)'", str(error))
    if missing and missing[1] in known and missing[1] not in kwargs:
        raise RefusalError(f'the env needs "{missing[1]}"; give it in env_kwargs') from None


def _registered_maker(env_id: str) -> Callable[..., Any] | None:
    entry = gymnasium.registry[env_id].entry_point if env_id in gymnasium.registry else None
    return gymnasium.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry


def _register_atari(env_id: str) -> None:
    """ale-py registers its games as it is imported, which only an unknown id is worth waiting for."""
    if env_id in gymnasium.registry:
        return
    if importlib.util.find_spec("ale_py"):
        ale_py = importlib.import_module("ale_py")
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # or it greets once in each process
    elif ATARI_ID.fullmatch(env_id):
        raise RefusalError(
            "Atari's games come with ale-py, which is optional since it is under the GPL; run "
            f"`{sys.executable} -m pip install ale-py`"
        )


def _make_registered(name: str, kwargs: dict[str, Any]) -> Any:
    module, colon, env_id = name.rpartition(":")
    if colon:
        _import(module)
    if not env_id:
        raise RefusalError("the id is missing; write gym:ID or gym:MODULE:ID")
    _register_atari(env_id)
    try:
        # The bridge checks every step, and converts what Gymnasium's checker would warn of.
        return gymnasium.make(env_id, **{"disable_env_checker": True} | kwargs)
    except TypeError as error:
        _refuse_kwargs(error, kwargs, _registered_maker(env_id))
        raise
    except gymnasium.error.UnregisteredEnv as error:
        advice = "" if colon else f" If a module registers it, write gym:MODULE:{env_id}"
        raise RefusalError(f"{error}{advice}") from None
    except (gymnasium.error.DeprecatedEnv, gymnasium.error.DependencyNotInstalled) as error:
        raise RefusalError(str(error)) from None
    except gymnasium.error.Error as error:
        if str(error).startswith("Malformed environment ID"):
            raise RefusalError(f'"{env_id}" is no Gymnasium id, such as FrozenLake-v1') from None
        raise


def _make_by_call(target: str, kwargs: dict[str, Any]) -> Any:
    maker = _find_callable(target)
    try:
        return maker(**kwargs)
    except TypeError as error:
        _refuse_kwargs(error, kwargs, maker)
        raise


def _check(env: Any) -> None:
    if isinstance(env, gymnasium.vector.VectorEnv) or hasattr(type(env), "step_async"):
        raise RefusalError(f"{type(env).__name__} is a vector env; make a single env, and set n_envs")
    if isinstance(env, type):
        raise RefusalError(f"it gave the class {env.__name__}; return an instance")
    for name in ("reset", "step"):
        if not hasattr(env, name):
            raise RefusalError(f"it gave {show(env)}, which has no {name}(); return a gymnasium.Env")
    for name in ("observation_space", "action_space"):
        space = getattr(env, name, None)
        if type(space).__module__.startswith("gym."):
            raise RefusalError(f"its {name} is from the old Gym; {PORTING}")
        if not isinstance(space, gymnasium.Space):
            raise RefusalError(f"its {name} is {show(space)}; set it to a space of gymnasium.spaces")


def make_env(env_id: str, kwargs: dict[str, Any]) -> Env:
    """The env as its owner would make it. Call _program.require_gymnasium first."""
    kind, _, name = env_id.partition(":")
    env: Env = _make_registered(name, kwargs) if kind == "gym" else _make_by_call(name, kwargs)
    _check(env)
    return env


def layers(env: Env) -> Iterator[Env]:
    """From the outermost wrapper to the env itself."""
    yield env
    while isinstance(env, gymnasium.Wrapper):
        env = env.env
        yield env


def warn_of_normaliser(env: Env) -> None:
    kind = gymnasium.wrappers.NormalizeObservation
    if any(isinstance(layer, kind) and layer.update_running_mean for layer in layers(env)):
        say(
            "fastrl: NormalizeObservation's statistics differ in each copy of the env and are not saved with "
            "the policy, so scores, predict and exports will be off; use the `normalize` setting instead"
        )


def take_time_limit(env: Env) -> tuple[Env, int]:
    """Takes off the outer wrappers whose work fastrl does, and gives their time limit, or 0."""
    limits = []
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) and isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return env, min(limits, default=0)


def lift_time_limits(env: Env) -> None:
    """For a job with a limit of its own, and limits that lie under other wrappers."""
    for layer in layers(env):
        if isinstance(layer, TimeLimit):
            layer._max_episode_steps = sys.maxsize
