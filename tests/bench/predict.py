"""Times `Policy.predict`: PYTHONPATH=build/lib/fastrl/python python tests/bench/predict.py"""

import functools
import tempfile
import time
import timeit
from collections.abc import Callable

import fastrl
import gymnasium
import numpy as np


def microseconds(call: Callable[[], object], calls: int = 2000) -> float:
    return min(timeit.repeat(call, number=calls, repeat=9, timer=time.process_time)) / calls * 1e6


def screens() -> object:
    space = gymnasium.spaces.Box(0, 255, (4, 84, 84), np.uint8)
    return gymnasium.wrappers.TransformObservation(
        gymnasium.make("CartPole-v1"), lambda _: space.sample(), space
    )


def time_with_state(env: object, kind: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        policy = fastrl.train(
            env, "a2c", out=out, progress=False, steps=5, policy=kind, eval_episodes=0
        ).policy
    batch = np.random.default_rng(0).integers(256, size=(64, *policy.observation_shapes[""]), dtype=np.uint8)
    _, state = policy.predict(batch[0], None)
    _, states = policy.predict(batch, None)
    one = microseconds(functools.partial(policy.predict, batch[0], state), 50)
    many = microseconds(functools.partial(policy.predict, batch, states), 5) / len(batch)
    print(f"{kind}: {one:.1f} µs for one observation, {many:.2f} µs for each of a batch")


def main() -> None:
    for layers in ([], [64, 64], [256, 256]):
        with tempfile.TemporaryDirectory() as out:
            policy = fastrl.train(
                "HalfCheetah-v5", "a2c", out=out, progress=False, steps=5, net_arch=layers
            ).policy
        batch = np.random.default_rng(0).normal(size=(256, 17))
        one = microseconds(functools.partial(policy.predict, batch[0]))
        many = microseconds(functools.partial(policy.predict, batch)) / len(batch)
        print(f"layers {layers}: {one:.1f} µs for one observation, {many:.2f} µs for each of a batch")
    time_with_state("CartPole-v1", "MlpLstmPolicy")
    time_with_state(screens, "CnnPolicy")


if __name__ == "__main__":
    main()
