"""Ten updates of TQC and of CrossQ against sb3-contrib's own train()."""

import pytest
from sb3_contrib import TQC, CrossQ
from sb3_contrib.common.torch_layers import BatchRenorm1d
from soft_referee import Match, name_norms


@pytest.mark.parametrize(
    ("ours_only", "network", "shared"),
    [
        pytest.param({}, {}, {}, id="defaults"),
        pytest.param(
            {"threads": 3},
            {"net_arch": {"pi": [40], "qf": [33, 21]}, "n_critics": 3, "n_quantiles": 7},
            {"batch_size": 37, "top_quantiles_to_drop_per_net": 3, "gamma": 0.9, "target_update_interval": 2},
            id="ragged",
        ),
        pytest.param(
            {"device": "reference"},
            {"net_arch": [16], "n_critics": 1, "n_quantiles": 5},
            {"batch_size": 20, "top_quantiles_to_drop_per_net": 0, "ent_coef": 0.3},
            id="reference",
        ),
    ],
)
def test_tqc_updates_match(build_dir, monkeypatch, ours_only, network, shared):
    match = Match(TQC, monkeypatch, ours_only, network, shared)
    match.widen()
    match.check(build_dir)


class CrossqMatch(Match):
    def norms(self, parts):
        actor = name_norms("actor", [self.model.actor.latent_pi], BatchRenorm1d, parts)
        return actor | name_norms("critics", self.model.critic.q_networks, BatchRenorm1d, parts)

    def trained(self):
        return super().trained() | self.norms({"weight": "scale", "bias": "bias"})

    def untrained(self):
        return self.norms({"running_mean": "ra_mean", "running_var": "ra_var"})

    def draws(self, trainer, update):
        return super().draws(trainer, update)[::-1]


SMALL = {"net_arch": {"pi": [20], "qf": [33, 21]}}


@pytest.mark.parametrize(
    ("ours_only", "network", "shared"),
    [
        pytest.param({}, {"net_arch": [64, 64]}, {}, id="warming-up"),
        pytest.param(
            {"threads": 3},
            SMALL | {"renorm_warmup_steps": 2, "batch_norm_momentum": 0.2, "n_critics": 3},
            {"batch_size": 37, "policy_delay": 2},
            id="renormalised",
        ),
        pytest.param(
            {"device": "reference"},
            SMALL | {"renorm_warmup_steps": 0, "batch_norm_eps": 1e-5, "activation_fn": "tanh"},
            {"batch_size": 20, "policy_delay": 1},
            id="clipped-corrections",
        ),
        pytest.param({}, SMALL | {"batch_norm": False}, {"batch_size": 20}, id="no-norm"),
    ],
)
def test_crossq_updates_match(build_dir, monkeypatch, ours_only, network, shared):
    match = CrossqMatch(CrossQ, monkeypatch, ours_only, network, shared)
    match.widen()
    match.check(build_dir)
