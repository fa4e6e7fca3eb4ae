"""A learner with reward_scale and reward_clip against one that is fed by Gymnasium's reward wrappers."""

import gymnasium as gym
import numpy as np
import pytest
from dataset_file import Episode, write_dataset
from gymnasium.wrappers import ClipReward, TransformReward
from trainer_probe import TRUNCATED, Trainer

STEPS, OBSERVATIONS = 64, 3
SMALL = {"steps": STEPS, "chunk_steps": STEPS, "batch_size": 16, "net_arch": [8], "threads": 1}
JOBS = {
    "ppo": {"algo": "ppo", "n_steps": STEPS},
    "sac": {"algo": "sac", "learning_starts": 32},
    "sac-3-steps": {"algo": "sac", "learning_starts": 32, "n_steps": 3},
    "sac-normalized": {"algo": "sac", "learning_starts": 32, "normalize": True},
}


def weights_after(build_dir, job, rewards):
    rng = np.random.default_rng(0)
    flags = TRUNCATED * (np.arange(STEPS)[:, None] % 10 == 9)
    with Trainer(build_dir, SMALL | job, OBSERVATIONS, 1) as trainer:
        trainer.learn(
            observations=rng.normal(size=(STEPS + 1, 1, OBSERVATIONS)),
            actions=rng.uniform(-1, 1, (STEPS, 1, 1)),
            log_probs=np.full((STEPS, 1), -1),
            rewards=rewards,
            flags=flags,
            final_observations=rng.normal(size=(np.count_nonzero(flags), OBSERVATIONS)),
        )
        return trainer.read("actor.0.weight")


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize(("clip", "low", "high"), [(0.5, -0.5, 0.5), ([-0.25, 1], -0.25, 1)])
def test_the_learner_gets_scaled_and_then_clipped_rewards(build_dir, name, clip, low, high):
    rewards = np.random.default_rng(1).normal(0, 3, STEPS).astype(np.float32)
    scaled = TransformReward(gym.make("Pendulum-v1"), lambda reward: 0.3 * reward)
    clipped = ClipReward(scaled, low, high)
    expected = [clipped.reward(scaled.reward(float(reward))) for reward in rewards]

    ours = weights_after(build_dir, JOBS[name] | {"reward_scale": 0.3, "reward_clip": clip}, rewards)
    np.testing.assert_array_equal(ours, weights_after(build_dir, JOBS[name], expected))
    assert not np.array_equal(ours, weights_after(build_dir, JOBS[name], rewards))


def test_so_does_a_learner_from_a_dataset(build_dir, tmp_path):
    rng = np.random.default_rng(0)
    episode = Episode(
        rng.normal(size=(STEPS + 1, OBSERVATIONS)), rng.uniform(-1, 1, (STEPS, 1)), rng.normal(0, 3, STEPS)
    )

    def weights(rewards, **settings):
        dataset = write_dataset(tmp_path / "data", [episode._replace(rewards=rewards)])
        job = {"algo": "iql", "dataset": dataset, "steps": 10, "net_arch": [8], "threads": 1}
        with Trainer(build_dir, job | settings, OBSERVATIONS, 1) as trainer:
            trainer.learn_round()
            return trainer.read("critics.0.weight")

    ours = weights(episode.rewards, reward_scale=0.5, reward_clip=1)
    np.testing.assert_array_equal(ours, weights(np.clip(0.5 * episode.rewards, -1, 1)))
    assert not np.array_equal(ours, weights(episode.rewards))
