"""The return estimators against TorchRL's, on random episode boundaries."""

from functools import partial

import numpy as np
import pytest
import torch
from torchrl.objectives.value import functional
from trainer_probe import TERMINATED, TRUNCATED, Trainer

GAMMA, LAMBDA, OBSERVATIONS = 0.97, 0.8, 3

REFEREES = {
    "gae": lambda *data: functional.generalized_advantage_estimate(GAMMA, LAMBDA, *data)[0],
    "td0": partial(functional.td0_advantage_estimate, GAMMA),
    "td1": partial(functional.td1_advantage_estimate, GAMMA),
    "td_lambda": partial(functional.td_lambda_advantage_estimate, GAMMA, LAMBDA),
}


@pytest.mark.parametrize("estimator", REFEREES)
@pytest.mark.parametrize(
    ("slots", "steps", "settings"),
    [
        (1, 512, {}),
        (32, 512, {"threads": 2}),
        (13, 60, {"chunk_steps": 20, "threads": 3}),
        (3, 41, {"device": "reference"}),
        (4, 50, {"bootstrap_truncated": False}),
    ],
)
def test_advantages_match(build_dir, estimator, slots, steps, settings):
    rng = np.random.default_rng(slots)
    observations = rng.normal(size=(steps + 1, slots, OBSERVATIONS))
    rewards = rng.normal(size=(steps, slots))
    endings = [TERMINATED, TRUNCATED, TERMINATED | TRUNCATED]
    flags = rng.choice([0, *endings], (steps, slots), p=[0.85, 0.05, 0.05, 0.05])
    assert set(endings) <= set(flags.ravel())
    following = np.where(flags[..., None], rng.normal(size=observations[1:].shape), observations[1:])
    weights = rng.normal(size=OBSERVATIONS)

    job = {"algo": "a2c", "estimator": estimator, "gamma": GAMMA, "n_envs": slots, "n_steps": steps}
    job |= {"net_arch": []} | settings | ({} if estimator in ("td0", "td1") else {"gae_lambda": LAMBDA})
    length = settings.get("chunk_steps", steps)
    with Trainer(build_dir, job, OBSERVATIONS, 2, discrete=True) as trainer:
        trainer.write("critic.0.weight", weights)
        for first in range(0, steps, length):
            part = slice(first, first + length)
            trainer.learn(
                observations=observations[first : first + length + 1],
                actions=np.zeros((length, slots)),
                log_probs=np.zeros((length, slots)),
                rewards=rewards[part],
                flags=flags[part],
                final_observations=following[part][flags[part] != 0],
            )
        ours = trainer.read("rollout.advantages").reshape(steps, slots)

    terminated = (flags & TERMINATED if settings.get("bootstrap_truncated", True) else flags) != 0
    data = (observations[:-1] @ weights, following @ weights, rewards, flags != 0, terminated)
    theirs = REFEREES[estimator](*(torch.tensor(array.T[..., None]) for array in data))
    np.testing.assert_allclose(ours, theirs[..., 0].T, atol=2e-5)
