"""Times `Policy.predict`: PYTHONPATH=build/lib/fastrl/python python tests/bench/predict.py"""

import functools
import tempfile
import time
import timeit
from collections.abc import Callable

import fastrl
import numpy as np


def microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=2000, repeat=9, timer=time.process_time)) / 2000 * 1e6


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


if __name__ == "__main__":
    main()
