"""A job through client, daemon and actor, against Stable-Baselines3's learn() on the steps that it took."""

import gymnasium as gym
import numpy as np
import torch
from client_process import job_flags
from on_policy_referee import name_tensors
from safetensors.numpy import load_file
from sb3_referee import assert_close, flat
from stable_baselines3 import A2C
from trainer_probe import Trainer

STEPS = 1500
# A narrow Gaussian is never clipped, so the recorded actions are the drawn ones.
LOG_STD = -2.5
RATE = 2e-5
JOB = {"algo": "a2c", "steps": STEPS, "seed": 1, "log_std_init": LOG_STD, "learning_rate": RATE}


class Playback(gym.Env):
    """The episodes of a dataset file, whatever the actions."""

    def __init__(self, data):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, data["observations"].shape[1:])
        self.action_space = gym.spaces.Box(-1, 1, data["actions"].shape[1:])
        self.observations, self.rewards = iter(data["observations"]), iter(data["rewards"])
        self.episodes = zip(data["episode_lengths"], data["episode_terminated"], strict=True)

    def reset(self, seed=None, options=None):
        self.left, self.terminates = next(self.episodes, (0, False))
        return next(self.observations, self.observation_space.sample()), {}

    def step(self, action):
        self.left -= 1
        terminated = self.left == 0 and bool(self.terminates)
        return next(self.observations), next(self.rewards), terminated, self.left == 0 and not terminated, {}


def impose_actions(policy, actions):
    """Makes the policy draw `actions`. Returns a list that fills with the unit noise that each implies."""
    remaining, noise = iter(torch.from_numpy(actions)), []

    def forward(obs):
        action, gaussian = next(remaining)[None], policy.get_distribution(obs)
        noise.append(((action - gaussian.mode()) / policy.log_std.exp())[0].numpy())
        return action, policy.predict_values(obs), gaussian.log_prob(action)

    policy.forward = forward
    return noise


def test_a2c_ends_with_sb3s_weights(build_dir, client):
    job = JOB | {"env": "Hopper-v5", "max_episode_steps": 83, "save_dataset": True, "eval_episodes": 0}
    client.run("train", *job_flags(job), "--out", "run")
    data, ours = (load_file(client.cwd / "run" / f"{name}.safetensors") for name in ("dataset", "policy"))
    assert set(data["episode_terminated"][:-1]) == {0, 1}
    assert np.abs(data["actions"]).max() < 1

    env = Playback(data)
    model = A2C("MlpPolicy", env, RATE, policy_kwargs={"log_std_init": LOG_STD})
    tensors = name_tensors(model)
    with Trainer(build_dir, JOB, env.observation_space.shape[0], env.action_space.shape[0]) as untrained:
        start = {name: untrained.read(name).ravel() for name in tensors}
    for name, (tensor,) in tensors.items():
        tensor.data = torch.tensor(start[name]).reshape(tensor.shape)
    noise = impose_actions(model.policy, data["actions"])
    model.learn(STEPS)

    for name, parts in tensors.items():
        if not name.startswith("critic"):  # a policy file has none, but its values steer the actor
            assert_close(ours[name].ravel() - start[name], flat(parts) - start[name], f"change of {name}")

    # Four standard errors: unit normals, with no echo of the step before or of the rollout before.
    noise = np.array(noise)
    bound = 4 / np.sqrt(noise.size)
    assert abs(noise.mean()) < bound and abs(noise.std() - 1) < bound
    for lag in (1, model.n_steps):
        assert abs(np.mean(noise[lag:] * noise[:-lag])) < bound
