"""Action masks against sb3-contrib's MaskablePPO, and against TorchRL's DQNLoss."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from on_policy_referee import ROLLOUTS, SLOTS, follow, name_tensors
from sb3_contrib import MaskablePPO
from sb3_referee import ACTIONS, OBSERVATIONS, Drift, History, Recorder, flat, narrow
from stable_baselines3 import DQN
from test_policy_gradients import assert_gradients_match
from test_sb3_ppo import BOLD, STEPS, follow_ppo
from test_torchrl_dqn import GAMMA, RATE, ROWS, UPDATES, as_tensordict, make_network, named
from torchrl.data import Categorical
from torchrl.modules import QValueActor
from torchrl.objectives import DQNLoss
from trainer_probe import Trainer

VISIBLE = 3
SPACES = {
    "discrete": (spaces.Discrete(ACTIONS), {"count": ACTIONS, "start": 0}),
    "multi_discrete": (spaces.MultiDiscrete([3, 1, 4]), {"counts": [3, 1, 4], "starts": [0, 0, 0]}),
    "multi_binary": (spaces.MultiBinary(ACTIONS), {"size": ACTIONS}),
}


def choice_counts(space):
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.tolist()
    return [int(space.n)] if isinstance(space, spaces.Discrete) else [2] * space.n


class MaskedDrift(Drift):
    """Its observations end with a random mask, as fastrl's rows do."""

    def __init__(self, action_space):
        super().__init__(action_space)
        self.counts = choice_counts(action_space)
        self.observation_space = spaces.Box(-np.inf, np.inf, (OBSERVATIONS + sum(self.counts),), np.float32)

    def with_new_mask(self, observation, *rest):
        rng = self.np_random
        self.mask = np.concatenate(
            [(rng.random(n) < 0.4) | (np.arange(n) == rng.integers(n)) for n in self.counts]
        )
        return np.concatenate([observation, self.mask], dtype=np.float32), *rest

    def reset(self, seed=None, options=None):
        return self.with_new_mask(*super().reset(seed=seed))

    def step(self, action):
        return self.with_new_mask(*super().step(action))

    def action_masks(self):
        return self.mask


def our_spaces(kind, critic_only=0):
    space, description = SPACES[kind]
    mask_size = sum(choice_counts(space))
    observation = {
        "kind": "box",
        "size": OBSERVATIONS + mask_size,
        "critic_only_size": critic_only,
        "mask_size": mask_size,
    }
    return observation, {"kind": kind} | description


def maskable_ppo(kind, **settings):
    """Its actor reads the visible numbers, and its critic all but the mask."""
    recorder = Recorder(SLOTS, action_space=SPACES[kind][0], env_class=MaskedDrift)
    model = MaskablePPO("MlpPolicy", recorder, n_steps=STEPS, seed=2, ent_coef=0.05, **settings)
    narrow(model.policy.mlp_extractor.policy_net[0], VISIBLE)
    narrow(model.policy.mlp_extractor.value_net[0], OBSERVATIONS)
    model.policy.action_net.weight.data *= 100  # so that the choices' chances differ from the start
    return model, our_spaces(kind, OBSERVATIONS - VISIBLE)


@pytest.mark.parametrize(
    ("kind", "running"),
    [("discrete", {}), ("multi_discrete", {"device": "reference"}), ("multi_binary", {"threads": 3})],
    ids=SPACES,
)
def test_ppo_matches(build_dir, monkeypatch, kind, running):
    model, ours = maskable_ppo(kind, **BOLD)
    follow_ppo(build_dir, monkeypatch, {"ent_coef": 0.05} | running, model, ours)


def assert_acts_alike(trainer, policy, observations):
    masks = observations[:, OBSERVATIONS:]
    size = len(choice_counts(policy.action_space))
    best, drawn, log_probs = trainer.act(observations, np.arange(len(masks), dtype=np.uint64), size)
    with torch.no_grad():
        theirs = policy.get_distribution(torch.tensor(observations), masks)
        assert np.array_equal(best, theirs.mode().reshape(best.shape))
        np.testing.assert_allclose(log_probs, theirs.log_prob(torch.tensor(drawn).squeeze(1)), atol=1e-4)
    assert not np.array_equal(best, drawn)


A2C = {"algo": "a2c", "use_rms_prop": False}


@pytest.mark.parametrize(
    ("kind", "job"),
    [("discrete", A2C), ("multi_discrete", {"algo": "reinforce"}), ("multi_binary", A2C)],
    ids=SPACES,
)
def test_policy_gradients_entropy_and_acting_match(build_dir, kind, job):
    # With one step on the whole rollout the ratio is 1, and PPO's gradient is the plain policy gradient.
    shared = {"learning_rate": 1e-3, "normalize_advantage": False, "gamma": 0.9}
    model, ours = maskable_ppo(kind, n_epochs=1, batch_size=SLOTS * STEPS, gae_lambda=1, **shared)

    def train(trainer, rollout, chunk):
        model.train()
        assert_gradients_match(trainer, name_tensors(model))
        entropy = -model.logger.name_to_value["train/entropy_loss"]
        assert trainer.read("metric.losses/entropy").item() == pytest.approx(entropy, rel=1e-4)
        assert_acts_alike(trainer, model.policy, np.concatenate(chunk["observations"]))

    assert follow(build_dir, job | shared | {"ent_coef": 0.05}, model, train, ours) == [1] * ROLLOUTS


def split_masks(batch):
    for step in (batch, batch["next"]):
        step["action_mask"] = step["observation"][:, OBSERVATIONS:].bool()
        step["observation"] = step["observation"][:, :OBSERVATIONS]
    return batch


@pytest.mark.filterwarnings("ignore:No target network updater")
@pytest.mark.parametrize(
    "settings",
    [{}, {"double_q": True, "device": "reference"}, {"double_q": True, "dueling": True}],
    ids=["plain", "double", "duelling"],
)
def test_dqn_matches(build_dir, settings):
    steps, widths = 150, [24, 17]
    recorder = Recorder(1, discrete=True, env_class=MaskedDrift)
    replay = (
        DQN("MlpPolicy", recorder, learning_starts=steps + 1, train_freq=1, seed=1).learn(steps).replay_buffer
    )
    for step, row in enumerate(recorder.observations[:-1]):  # the collector knew nothing of the masks
        replay.actions[step] = np.flatnonzero(row[0, OBSERVATIONS:])[-(step % 2)]

    network = make_network(widths, "dueling" in settings)
    actor = QValueActor(network, spec=Categorical(ACTIONS), action_mask_key="action_mask")
    loss = DQNLoss(
        actor, loss_function="smooth_l1", double_dqn="double_q" in settings, action_space="categorical"
    )
    loss.make_value_estimator(gamma=GAMMA)
    trained, targets = (
        named("", loss.value_network_params),
        named("target.", loss.target_value_network_params),
    )
    for (tensor,) in targets.values():
        tensor.data += 0.2 * torch.randn_like(tensor)
    optimizer = torch.optim.Adam([tensor for (tensor,) in trained.values()], RATE)

    job = {
        "algo": "dqn",
        "steps": steps,
        "train_freq": steps,
        "chunk_steps": steps,
        "gradient_steps": UPDATES,
    }
    job |= {
        "batch_size": ROWS,
        "gamma": GAMMA,
        "learning_rate": RATE,
        "max_grad_norm": None,
        "net_arch": widths,
    }
    ours, theirs = History(), History()
    with Trainer(build_dir, job | settings, *our_spaces("discrete")) as trainer:
        for name, parts in (trained | targets).items():
            trainer.write(name, flat(parts))
        trainer.before_update = lambda: ours.note_ours(trainer, trained, trained)
        trainer.learn(**recorder.chunk(replay.actions[:steps], np.zeros(steps)))
        trainer.before_update()

        for update in range(UPDATES):
            theirs.note_theirs(trained)
            optimizer.zero_grad()
            batch = as_tensordict(replay._get_samples(trainer.indices(update, 0, ROWS, steps)))
            loss(split_masks(batch))["loss"].backward()
            theirs.gradients.append({name: flat([tensor.grad]) for name, (tensor,) in trained.items()})
            optimizer.step()
        theirs.note_theirs(trained)
    ours.assert_matches(theirs, UPDATES)
