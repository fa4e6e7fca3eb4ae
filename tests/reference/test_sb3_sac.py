"""Ten SAC updates against Stable-Baselines3's own train(), from the same weights, batches and noise."""

import pytest
import torch
from sb3_referee import ACTIONS
from soft_referee import Match
from stable_baselines3 import SAC


@pytest.mark.parametrize(
    ("ours_only", "network", "shared"),
    [
        pytest.param({}, {}, {}, id="defaults"),
        pytest.param({"device": "reference"}, {"net_arch": [32, 32]}, {"batch_size": 50}, id="reference"),
        pytest.param(
            {"threads": 3},
            {"net_arch": {"pi": [40], "qf": [33, 21, 17]}, "activation_fn": "tanh", "n_critics": 3},
            {"batch_size": 37, "ent_coef": "auto_0.1", "target_entropy": -1.5, "gamma": 0.9, "tau": 0.05},
            id="ragged",
        ),
        pytest.param(
            {"threads": 1},
            {"net_arch": [24], "activation_fn": "elu", "n_critics": 1},
            {"batch_size": 64, "ent_coef": 0.2, "target_update_interval": 3, "learning_rate": 1e-3},
            id="fixed-temperature",
        ),
        pytest.param(
            {"normalize": {"clip_obs": 2, "clip_reward": 1}}, {"net_arch": [16]}, {}, id="normalised"
        ),
    ],
)
def test_updates_match(build_dir, monkeypatch, ours_only, network, shared):
    match = Match(SAC, monkeypatch, ours_only, network, shared)
    if network:  # small networks saturate on this env; the default one is compared in float32
        match.widen()
        match.model.actor.log_std.bias.data[:2] = torch.tensor(
            [2.0, 5.0]
        )  # around its upper clamp, and past it
    match.check(build_dir)


class GivenDropout(torch.nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.rate, self.masks = rate, []

    def forward(self, x):
        return x * torch.tensor(self.masks.pop(0)) / (1 - self.rate)


class DroqMatch(Match):
    """SB3's SAC, with DroQ's layers put into its critics and its actor's delayed steps left out."""

    def __init__(self, monkeypatch, ours_only):
        super().__init__(SAC, monkeypatch, ours_only, {"net_arch": [24, 17]}, {"batch_size": 45})
        model, self.update = self.model, 0
        for critics in (model.critic, model.critic_target):
            for network in critics.q_networks:
                for at in (3, 1):
                    network.insert(at, torch.nn.LayerNorm(network[at - 1].out_features))
                    network.insert(at, GivenDropout(ours_only["dropout_rate"]))
        self.widen()

        def adam(parameters, rate, delay):
            optimizer = torch.optim.Adam(parameters, ours_only.get(rate, 3e-4))
            step = optimizer.step
            optimizer.step = lambda: step() if (self.update + 1) % delay == 0 else None
            return optimizer

        model.critic.optimizer = adam(model.critic.parameters(), "qf_learning_rate", 1)
        model.actor.optimizer = adam(model.actor.parameters(), "learning_rate", ours_only["policy_delay"])
        model.ent_coef_optimizer = adam(
            [model.log_ent_coef], "ent_coef_learning_rate", ours_only["policy_delay"]
        )
        monkeypatch.setattr(model, "_update_learning_rate", lambda _: None)

    def draws(self, trainer, update):
        self.update, rows = update, self.model.batch_size
        passes = {
            1: self.model.critic_target,
            3: self.model.critic,
            6: self.model.critic,
        }  # by their first keys
        for first, critics in passes.items():
            for layer, at in enumerate((1, 5)):
                width = critics.q_networks[0][at - 1].out_features
                masks = trainer.dropout_masks(
                    update, first + layer, (2, rows, width), self.job["dropout_rate"]
                )
                for network, mask in zip(critics.q_networks, masks, strict=True):
                    network[at].masks.append(mask)
        return [trainer.noise(update, which, rows, ACTIONS) for which in (5, 0)]


@pytest.mark.parametrize(
    "settings",
    [
        {"policy_delay": 1, "device": "reference"},
        {"policy_delay": 3, "threads": 2, "qf_learning_rate": 1e-3, "ent_coef_learning_rate": 5e-3},
    ],
)
def test_droq_updates_match(build_dir, monkeypatch, settings):
    DroqMatch(monkeypatch, {"preset": "droq", "dropout_rate": 0.2} | settings).check(build_dir)
