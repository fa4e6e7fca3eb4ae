"""PyTorch's layers, given the weights in a policy file, act as `predict` does. So does SB3's own loop."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from seeing_policies import ENVS, KINDS, MULTI, STEPS, Kind, image, part
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack
from torch.nn import functional


class Actor:
    def __init__(self, kind, tensors):
        self.kind = kind
        self.tensors = {name: torch.tensor(tensor, dtype=torch.float64) for name, tensor in tensors.items()}
        self.rnn = None
        if "Lstm" in kind.policy:
            cell = torch.nn.GRU if kind.settings.get("recurrent_cell") == "gru" else torch.nn.LSTM
            inputs = tensors["actor.rnn.0.weight_ih"].shape[1]
            self.rnn = cell(inputs, kind.settings["lstm_hidden_size"], kind.settings.get("n_lstm_layers", 1))
            self.rnn.double().requires_grad_(False)
            for name, parameter in self.rnn.named_parameters():
                role, layer = name.split("_l")
                parameter.copy_(self.tensors[f"actor.rnn.{layer}.{role}"].view_as(parameter))

    def layer(self, name):
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"][0]

    def see(self, number, geometry, stack):
        x = torch.tensor(stack / 255)
        if geometry["channels_last"]:
            x = x.movedim(-1, -3)
        x = x.reshape(ENVS, -1, geometry["height"], geometry["width"])
        if self.kind.policy == "MlpPolicy":
            return x.flatten(1)
        layers = self.kind.settings["cnn_arch"]
        for i, (filters, size, stride) in enumerate(layers):
            weight, bias = self.layer(f"actor.encoder.{number}.{i}")
            x = functional.conv2d(x, weight.view(filters, -1, size, size), bias, stride).relu()
        return functional.linear(x.flatten(1), *self.layer(f"actor.encoder.{number}.{len(layers)}")).relu()

    def features(self, stacks):
        images = [each for each in self.kind.visible if "image" in each]
        seen = [self.see(i, each["image"], stacks[each["name"]]) for i, each in enumerate(images)]
        numbers = [
            stacks[each["name"]][..., None] == each["start"] + np.arange(each["count"])
            if "count" in each
            else stacks[each["name"]]
            for each in self.kind.visible
            if "image" not in each
        ]
        if numbers:
            x = torch.tensor(np.concatenate(numbers, axis=2, dtype=np.float64)).flatten(1)
            if "observation.mean" in self.tensors:
                x = ((x - self.tensors["observation.mean"]) / self.tensors["observation.std"]).clamp(-10, 10)
            seen.append(x)
        return torch.cat(seen, dim=1)

    def recur(self, x, state):
        """The state is [env, layer, hidden or cell, unit], flattened."""
        parts = state.view(ENVS, self.rnn.num_layers, -1, self.rnn.hidden_size).permute(2, 1, 0, 3)
        is_lstm = len(parts) == 2
        (x,), parts = self.rnn(x[None], tuple(parts) if is_lstm else parts[0])
        return x, (torch.stack(parts) if is_lstm else parts[None]).permute(2, 1, 0, 3).reshape(ENVS, -1)

    def step(self, stacks, mask, state):
        x = self.features(stacks)
        if self.rnn:
            x, state = self.recur(x, state)
        x = functional.linear(functional.linear(x, *self.layer("actor.0")).tanh(), *self.layer("actor.1"))
        if mask is not None:
            return x.masked_fill(~torch.tensor(mask), -torch.inf).argmax(1), state
        return x.clamp(-1, 1) * self.tensors["action.scale"], state


@pytest.mark.parametrize(
    "name", [name for name, kind in KINDS.items() if kind.settings.get("algo", "a2c") == "a2c"]
)
def test_predict_agrees_with_pytorch(build_dir, tmp_path, name):
    file = KINDS[name].file(build_dir, tmp_path)
    episodes = KINDS[name].episodes()
    actions, states = episodes.predicted(file.load())
    actor = Actor(KINDS[name], file.tensors)
    state = torch.zeros(states.shape[1:], dtype=torch.float64)
    for step in range(STEPS):
        state[torch.tensor(episodes.starts[step])] = 0
        action, state = actor.step(episodes.stacks(step), episodes.masks[step], state)
        np.testing.assert_allclose(actions[step], action, atol=1e-4)
        np.testing.assert_allclose(states[step], state, atol=1e-5)


class Gallery(gym.Env):
    """Shows the same pictures in each episode, and pays its action."""

    action_space = gym.spaces.Box(np.float32([-20, -30]), np.float32([20, 30]))

    def __init__(self, parts, length):
        boxes = {
            each["name"]: gym.spaces.Box(0, 255, each["shape"], np.uint8 if "image" in each else np.float32)
            for each in parts
        }
        self.observation_space = boxes.get("") or gym.spaces.Dict(boxes)
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(0)
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), float(action[0]), self.steps == self.length, False, {}


MIXED = [image("far", 7, 11, 2, channels_last=True), image("near", 1, 9, 5), part("speed", 3)]


@pytest.mark.parametrize(
    "kind",
    [
        KINDS["first_stack"],
        KINDS["last_stack"],
        Kind("CnnPolicy", [image("", 9, 7)], KINDS["first_stack"].settings),
        Kind("MultiInputLstmPolicy", MIXED, MULTI | {"frame_stack": 3, "lstm_hidden_size": 4}),
    ],
)
def test_sb3_evaluates_a_policy_with_its_own_frame_stack(build_dir, tmp_path, kind):
    policy = kind.file(build_dir, tmp_path).load()
    envs = DummyVecEnv([lambda length=length: Gallery(kind.parts, length) for length in (4, 7)])
    returns, lengths = evaluate_policy(
        policy, VecFrameStack(envs, kind.frames), 4, return_episode_rewards=True, warn=False
    )
    assert sorted(lengths) == [4, 4, 7, 7]
    for found, length in zip(returns, lengths, strict=True):
        env, episode = Gallery(kind.parts, length), policy.start_episode()
        (observation, _), expected = env.reset(), 0
        for _ in range(length):
            observation, reward, *_ = env.step(episode.predict(observation))
            expected += reward
        assert found == pytest.approx(expected, abs=1e-4)
