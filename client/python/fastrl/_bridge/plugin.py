"""A Python env as a plug-in: C makes one call for each step of all its slots."""

import ctypes
import functools
import json
import math
import numbers
import random
import sys
from typing import Any, ClassVar, cast

import numpy as np

from fastrl._bridge import abi, actions, atari, faults, images, making, masks, observations, slot
from fastrl._bridge.faults import RefusalError
from fastrl._bridge.infos import Metrics
from fastrl._bridge.making import Env


def _report(address: int, error: BaseException, doing: str) -> bool:
    shared = abi.Env.from_address(address)
    tell = shared.refuse if isinstance(error, RefusalError) else shared.fail
    tell(address, faults.explain(error, doing).replace(b"%", b"%%"))
    return False


def _read_real(text: str) -> float:
    """In env_kwargs, the largest double stands for infinity."""
    value = float(text)
    return value * math.inf if abs(value) == sys.float_info.max else value


class Batch:
    """The envs of one frl_plugin_env."""

    def __init__(self) -> None:
        self.envs: list[Env] = []
        self.slots: list[slot.Slot] = []  # from the first reset or step, when C has made its arrays
        self.action_shape: Any = None
        self.fault: BaseException | None = None  # of a save or a restore, which cannot fail by themselves


class EnvType:
    """One env id with its kwargs. C holds it from `source` until that is released."""

    _held: ClassVar[set["EnvType"]] = set()
    _released: ClassVar["EnvType | None"] = None
    _in_use: ClassVar[set[int]] = set()  # the id() of each env that is open

    def __init__(
        self, env_id: str, kwargs: str, atari_options: str = "", make: making.Maker | None = None
    ) -> None:
        self._make_env = make or making.make_env
        self._id, self._kwargs = env_id, kwargs or "{}"
        self._atari_options = json.loads(atari_options) if atari_options else None
        self._batches: dict[int, Batch] = {}
        self._seeded_globals = False

        # Only an instance can tell the spaces and the time limit. It then serves as the first slot.
        first, self._time_limit = self._make()
        self._spare = [first]
        try:
            self._spaces = (first.observation_space, first.action_space)
            stacked = images.stacks_frames(first)
            self._parts = [
                part
                for leaf in observations.leaves(self._spaces[0])
                for part in observations.parts(leaf, stacked)
            ]
            if not self._parts:
                raise RefusalError(f"its observation space, {self._spaces[0]}, holds no number")
            self._action_kind, self._dimensions = actions.describe(first.action_space)
            self._mask_source = self._find_mask(first)
            making.warn_of_normaliser(first)
        except BaseException:
            self._close_env(first)
            raise

    def source(self) -> abi.Source:
        def plugin(unlimited: bool) -> abi.Plugin:
            functions = abi.Plugin(
                version=abi.VERSION,
                max_episode_steps=0 if unlimited else abi.saturate(self._time_limit),
                expensive=True,
                open=abi.OPEN(functools.partial(self._open, unlimited)),
                close=abi.CLOSE(self._close),
                reset=abi.RESET(self._reset),
                step=abi.STEP(self._step),
            )
            if self._atari_options:
                functions.save, functions.restore = abi.SAVE(self._save), abi.RESTORE(self._restore)
            return functions

        pointers = ctypes.pointer(plugin(False)), ctypes.pointer(plugin(True))
        self._source = abi.Source(*pointers, abi.RELEASE(self._release))
        EnvType._held.add(self)
        return self._source

    def _release(self) -> None:
        while self._spare:
            self._close_env(self._spare.pop())
        EnvType._held.remove(self)
        EnvType._released = self  # this callback must outlive its own call

    # Instances

    def _make(self) -> tuple[Env, int]:
        kwargs = json.loads(self._kwargs, parse_float=_read_real)
        env, time_limit = making.take_time_limit(self._make_env(self._id, kwargs))
        if self._atari_options:
            atari.check_kwargs(kwargs)
            env = atari.Game(env, self._atari_options)
        *_, core = making.layers(env)
        if id(core) in EnvType._in_use:
            raise RefusalError("it gave the same env twice; each slot, and evaluation, needs a new one")
        EnvType._in_use.add(id(core))
        return env, time_limit

    def _find_mask(self, env: Env) -> masks.Source | None:
        return None if self._atari_options else masks.find_source(env, lambda: slot.reset(env, 0)[1])

    def _add_env(self, batch: Batch) -> Env:
        if self._spare:
            batch.envs.append(self._spare.pop())
            return batch.envs[-1]
        env, _ = self._make()
        batch.envs.append(env)
        # Looking for the mask may reset it, so that all slots have the same past, whichever came first.
        if (env.observation_space, env.action_space) != self._spaces or self._find_mask(
            env
        ) != self._mask_source:
            raise RefusalError("its copies differ in their spaces or masks; make them all alike")
        return env

    def _close_env(self, env: Env) -> None:
        *_, core = making.layers(env)
        EnvType._in_use.discard(id(core))
        try:
            if hasattr(env, "close"):
                env.close()
        except BaseException as error:  # its work is done, so the job need not fail
            faults.say(f"fastrl: {self._id}: {faults.explain(error, 'close()').decode()}")

    # What C calls. No exception may leave these.

    def _open(self, unlimited: bool, address: int) -> bool:
        batch = self._batches[address] = Batch()
        try:
            shared = abi.Env.from_address(address)
            for _ in range(shared.slots):
                env = self._add_env(batch)
                if unlimited:
                    making.lift_time_limits(env)
            self._declare(shared, address, batch)
        except BaseException as error:
            return _report(address, error, "making the env")
        return True

    def _declare(self, shared: abi.Env, address: int, batch: Batch) -> None:
        shared.kwargs_json(address)  # the env has checked them
        for part in self._parts:
            (shared.add_image if isinstance(part, abi.Image) else shared.add_observation)(address, part)
        for dimension in self._dimensions:
            shared.add_action(address, dimension)
        shared.action_kind = self._action_kind
        shared.integer_actions = actions.is_integer_box(self._spaces[1])
        shared.masked = self._mask_source is not None
        shape = self._spaces[1].shape or ()
        if self._action_kind != abi.DISCRETE and len(shape) != 1:
            shared.action_rank = len(shape)
            shared.action_shape = batch.action_shape = abi.int_array(shape)
        *_, core = making.layers(batch.envs[0])
        if isinstance(game := batch.envs[0], atari.Game):
            core, shared.state_bytes = game, game.state_bytes
        seconds = getattr(core, "dt", None)
        if isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf:
            shared.control_seconds = float(seconds)

    def _close(self, address: int) -> None:
        for env in self._batches.pop(address).envs:
            self._close_env(env)

    def _slots(self, address: int) -> list[slot.Slot]:
        batch = self._batches[address]
        if batch.fault:
            raise batch.fault
        if not batch.slots:
            observations.notice_overflow()  # after the envs have set their own filters
            shared = abi.Env.from_address(address)
            metrics = Metrics(functools.partial(shared.add_metric, address))
            batch.slots = [
                slot.Slot(env, self._mask_source, shared, at, metrics) for at, env in enumerate(batch.envs)
            ]
        return batch.slots

    def _reset(self, address: int, index: int, seed: int) -> bool:
        seed >>= 33  # any library takes 31 bits
        try:
            slots = self._slots(address)
            if not self._seeded_globals:  # for envs that draw from these instead of np_random
                self._seeded_globals = True
                random.seed(seed)
                np.random.seed(seed)
            slots[index].reset(seed)
        except BaseException as error:
            return _report(address, error, "reset()")
        return True

    def _step(self, address: int) -> bool:
        each = None
        try:
            for each in self._slots(address):
                each.step()
        except BaseException as error:
            abi.Env.from_address(address).failed_slot = each.index if each else -1
            return _report(address, error, "step()")
        return True

    def _save(self, address: int, index: int, state: int) -> None:
        batch = self._batches[address]
        try:
            game = cast(atari.Game, batch.envs[index])
            (ctypes.c_char * game.state_bytes).from_address(state).raw = game.save()
        except BaseException as error:
            batch.fault = error

    def _restore(self, address: int, index: int, state: int) -> None:
        batch = self._batches[address]
        try:
            game = cast(atari.Game, batch.envs[index])
            game.restore(ctypes.string_at(state, game.state_bytes))
        except BaseException as error:
            batch.fault = error
