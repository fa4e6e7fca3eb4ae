"""One Gymnasium env, and its rows in a plug-in's arrays."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fastrl._bridge import abi, actions, atari, images, masks, observations
from fastrl._bridge.faults import BadDataError, RefusalError, show
from fastrl._bridge.infos import Metrics
from fastrl._bridge.making import PORTING, Env


def _takes_seed(env: Env) -> bool:
    try:
        inspect.signature(env.reset).bind_partial(seed=0)
    except TypeError:
        return False
    return True


def reset(env: Env, seed: int) -> tuple[Any, Mapping[str, Any]]:
    try:
        result: Any = env.reset(seed=seed)
    except TypeError:
        if _takes_seed(env):
            raise
        raise RefusalError(f"reset() takes no seed, as in the old Gym; {PORTING}") from None
    if not (isinstance(result, (tuple, list)) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise RefusalError(
            f"reset() gave {show(result)}, not (observation, info); if it is for Gym, {PORTING}"
        )
    return result[0], result[1]


def _refuse_step(result: Any) -> Exception:
    if isinstance(result, (tuple, list)) and len(result) == 4:
        return RefusalError(f"step() gave 4 values, as in the old Gym, not 5; {PORTING}")
    return BadDataError(f"step() gave {show(result)}, not (observation, reward, terminated, truncated, info)")


class Slot:
    """For speed, `step` is a closure, and single numbers go through memoryviews instead of numpy."""

    def __init__(
        self, env: Env, mask_source: masks.Source | None, shared: abi.Env, index: int, metrics: Metrics
    ) -> None:
        def row(array: Any, size: int = 1) -> Any:
            if not size:  # C has no array then
                return np.empty(0)
            rows = np.ctypeslib.as_array(array, (shared.slots, size))
            return rows[index].view(rows.dtype.char)  # a memoryview cannot take ctypes' explicit byte order

        self.index = index
        self._env = env
        self._write_observation = observations.writer(
            env.observation_space,
            images.stacks_frames(env),
            row(shared.observations, shared.observation_size),
            row(shared.pixels, shared.pixels_size),
        )
        self._write_mask = mask_source and masks.writer(env, mask_source, row(shared.masks, shared.mask_size))
        self.step = self._make_step(row, shared, metrics)

    def reset(self, seed: int) -> None:
        observation, info = reset(self._env, seed)
        self._write_observation(observation)
        if self._write_mask:
            self._write_mask(observation, info, False)

    def _make_step(self, row: Callable[..., Any], shared: abi.Env, metrics: Metrics) -> Callable[[], None]:
        env, write_observation, write_mask = self._env, self._write_observation, self._write_mask
        read_action = actions.reader(env.action_space, row(shared.actions, shared.action_size))
        maskable = shared.action_kind != abi.BOX
        write_reward = observations.reward_writer(row(shared.rewards))
        report, metrics_row = metrics.report, row(shared.metrics, shared.metrics_size).data
        game = env if isinstance(env, atari.Game) else None
        idle, terminated_cell, truncated_cell, lost_life_cell = (
            row(flags).data for flags in (shared.idle, shared.terminated, shared.truncated, shared.lost_life)
        )

        def step() -> None:
            if idle[0]:
                return
            result = env.step(read_action())
            try:
                observation, reward, terminated, truncated, info = result
                if terminated:
                    terminated_cell[0] = True
                    lost_life_cell[0] = game is not None and game.goes_on
                if truncated:
                    truncated_cell[0] = True
            except (TypeError, ValueError):
                raise _refuse_step(result) from None
            if type(info) is not dict and not isinstance(info, Mapping):
                raise BadDataError(f"step()'s info is {show(info)}, not a dict")
            write_observation(observation)
            write_reward(reward)
            if write_mask:
                write_mask(observation, info, terminated or truncated)
            elif maskable and masks.KEY in info:
                masks.warn_of_late_mask()
            if info:
                report(info, metrics_row)

        return step
