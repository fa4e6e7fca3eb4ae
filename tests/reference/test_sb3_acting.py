"""Multi-discrete and multi-binary actions, and gSDE, against Stable-Baselines3: updates, then acting."""

import gymnasium as gym
import numpy as np
import pytest
import soft_referee
import torch
from sb3_contrib import TQC, CrossQ
from sb3_referee import ACTIONS, OBSERVATIONS, History, Recorder, flat, linears, name_layers
from soft_referee import Match
from stable_baselines3 import PPO, SAC
from test_sb3_contrib import CrossqMatch
from test_sb3_ppo import SLOTS, STEPS, UPDATES, collect, name_tensors, train_theirs
from trainer_probe import Trainer, TransposingTrainer

ROWS = 70
STATES = np.random.default_rng(1).normal(1, 2, (ROWS, OBSERVATIONS)).astype(np.float32)
KEYS = np.random.default_rng(2).integers(2**64, size=ROWS, dtype=np.uint64)
BOX = gym.spaces.Box(-1, 1, (ACTIONS,))


def roughen(log_std):
    """Equal elements would hide a mix-up of their order. Some stay at their first value."""
    log_std.data[1:] += torch.randn(log_std[1:].shape, generator=torch.Generator().manual_seed(3)) / 2


def give_matrices(trainer, distribution, log_std):
    """Gives each of the referee's rows the noise matrix that its key picks in fastrl."""
    noise = trainer.normals(KEYS, ACTIONS * len(log_std)).reshape(ROWS, ACTIONS, -1)
    distribution.exploration_matrices = torch.tensor(noise).transpose(1, 2) * distribution.get_std(log_std)


def describe(space):
    if isinstance(space, gym.spaces.MultiDiscrete):
        return {"kind": "multi_discrete", "counts": space.nvec.tolist(), "starts": space.start.tolist()}
    return ACTIONS if space is BOX else {"kind": "multi_binary", "size": space.n}


def compare_ppo(build_dir, monkeypatch, space, ours_only, network, shared, prepare):
    shared = {"n_steps": STEPS, "n_epochs": 2, "ent_coef": 0.05} | shared
    job = {"algo": "ppo", "steps": 4 * SLOTS * STEPS, "n_envs": SLOTS, **ours_only, **network, **shared}
    recorder = Recorder(SLOTS, action_space=space)
    with pytest.warns(UserWarning, match="truncated mini-batch"):
        model = PPO("MlpPolicy", recorder, seed=2, policy_kwargs=dict(network), **shared)
    policy = model.policy
    prepare(policy)
    collect(model)

    tensors = name_tensors(model)
    trainer_class = TransposingTrainer if network.get("full_std", model.use_sde) else Trainer
    with trainer_class(build_dir, job, OBSERVATIONS, describe(space)) as trainer:
        for name, parts in tensors.items():
            trainer.write(name, flat(parts))
        ours = History()
        trainer.before_update = lambda: ours.note_ours(trainer, tensors, tensors)
        trainer.learn(**recorder.chunk(model.rollout_buffer.actions, model.rollout_buffer.log_probs))
        trainer.before_update()
        ours.assert_matches(train_theirs(model, trainer, tensors, monkeypatch), UPDATES)

        best, drawn, log_probs = trainer.act(STATES, KEYS, space.shape[0])
        np.testing.assert_allclose(best, model.predict(STATES, deterministic=True)[0], atol=1e-4)
        with torch.no_grad():
            expected = policy.evaluate_actions(torch.tensor(STATES), torch.tensor(drawn))[1]
            np.testing.assert_allclose(log_probs, expected, rtol=1e-3, atol=1e-3)
            if model.use_sde:
                give_matrices(trainer, policy.action_dist, policy.log_std)
                np.testing.assert_allclose(drawn, policy(torch.tensor(STATES))[0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "space",
    [gym.spaces.MultiDiscrete([3, 1, 7, 2, 19]), gym.spaces.MultiBinary(4)],
    ids=["multi-discrete", "multi-binary"],
)
@pytest.mark.parametrize(
    ("ours_only", "sharpness"), [({}, 1), ({"threads": 3}, 300), ({"device": "reference"}, 100)]
)
def test_ppo_with_several_choices_matches(build_dir, monkeypatch, space, ours_only, sharpness):
    def sharpen(policy):
        policy.action_net.weight.data *= sharpness
        policy.action_net.weight.data[0] = 0  # a logit of exactly 0

    compare_ppo(build_dir, monkeypatch, space, ours_only, {}, {}, sharpen)


@pytest.mark.parametrize(
    ("ours_only", "network"),
    [
        pytest.param({}, {}, id="defaults"),
        pytest.param({"threads": 3}, {"use_expln": True, "net_arch": [21]}, id="expln"),
        pytest.param({"device": "reference"}, {"full_std": False, "log_std_init": -1}, id="shared-std"),
        pytest.param({}, {"squash_output": True, "log_std_init": -2}, id="squashed"),
        pytest.param({}, {"squash_output": True}, id="saturated"),
        pytest.param({}, {"net_arch": [], "log_std_init": -2}, id="linear"),
    ],
)
def test_ppo_with_sde_matches(build_dir, monkeypatch, ours_only, network):
    shared = {"use_sde": True, "sde_sample_freq": 4}
    compare_ppo(build_dir, monkeypatch, BOX, ours_only, network, shared, lambda p: roughen(p.log_std))


class SdeMatch(Match):
    """SB3 draws one matrix for a batch. fastrl draws each row's action from its Gaussian, which is the same
    as giving the row the matrix that is expected given that action. Here SB3 is given those matrices."""

    def __init__(self, model_class, monkeypatch, ours_only, network, shared, space=None):
        super().__init__(model_class, monkeypatch, ours_only, network, shared | {"use_sde": True}, space)
        self.widen()
        actor = self.model.actor
        roughen(actor.log_std)
        self.head = actor.mu[0] if actor.clip_mean > 0 else actor.mu
        self.head.bias.data[0] = 2  # around the default clip_mean
        self.their_noise = actor.action_dist.get_noise
        monkeypatch.setattr(actor, "reset_noise", lambda: None)
        monkeypatch.setattr(actor.action_dist, "get_noise", self.noise)
        monkeypatch.setattr(soft_referee, "Trainer", TransposingTrainer)

    def noise(self, features):
        actor = self.model.actor
        std = actor.get_std()
        weights = (features[:, :, None] * std).detach()
        spread = (weights.square().sum(1, keepdim=True) + actor.action_dist.epsilon).sqrt()
        standard = torch.distributions.normal._standard_normal()[:, None, :]
        actor.action_dist.exploration_matrices = std * standard * weights / spread
        return self.their_noise(features)

    def name_actor(self):
        actor = self.model.actor
        return name_layers("actor", [*linears(actor.latent_pi), [self.head]]) | {"log_std": [actor.log_std]}

    def train_theirs(self, trainer):
        history = super().train_theirs(trainer)
        actor = self.model.actor
        actor.set_training_mode(False)
        actor.action_dist.get_noise = self.their_noise
        give_matrices(trainer, actor.action_dist, actor.log_std)
        for ours, deterministic in zip(trainer.act(STATES, KEYS, ACTIONS), (True, False), strict=False):
            np.testing.assert_allclose(ours, actor(torch.tensor(STATES), deterministic).detach(), atol=1e-4)
        return history


class CrossqSdeMatch(SdeMatch, CrossqMatch):
    pass


@pytest.mark.parametrize(
    ("model_class", "ours_only", "network"),
    [
        pytest.param(SAC, {}, {"net_arch": [64, 64]}, id="sac"),
        pytest.param(
            SAC, {"threads": 3}, {"net_arch": [37], "log_std_init": -2, "clip_mean": 0.5}, id="sac-clipped"
        ),
        pytest.param(
            SAC,
            {"device": "reference"},
            {"net_arch": [40], "use_expln": True, "clip_mean": 0, "log_std_init": -2.5},
            id="sac-free",
        ),
        pytest.param(TQC, {}, {"net_arch": [64, 48]}, id="tqc"),
        pytest.param(CrossQ, {}, {"net_arch": [64, 48]}, id="crossq"),
    ],
)
def test_soft_actor_with_sde_matches(build_dir, monkeypatch, model_class, ours_only, network):
    match_class = CrossqSdeMatch if model_class is CrossQ else SdeMatch
    match_class(model_class, monkeypatch, ours_only, network, {"batch_size": 50}).check(build_dir)
