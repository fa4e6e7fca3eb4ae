"""Ten REDQ updates against TorchRL's REDQLoss, from the same weights, batches, noise and subsets.

TorchRL gives both losses at once, so it is asked again after the critics' step, as the paper orders them. Its
temperature loss has alpha where Stable-Baselines3 and the REDQ authors' code have log alpha, so that one is
written out here.
"""

import collections

import numpy as np
import pytest
import torch
from sb3_referee import ACTIONS, OBSERVATIONS, History, flat
from soft_referee import UPDATES, WARM_UP, Match
from stable_baselines3 import SAC
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.modules import ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import REDQLoss, SoftUpdate
from trainer_probe import Trainer

WIDTH, ROWS, TAU, GAMMA, RATE = 24, 45, 0.05, 0.9, 3e-4


class Network(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.add_module("0", torch.nn.Linear(inputs, WIDTH))
        self.add_module("1", torch.nn.Linear(WIDTH, outputs))

    def forward(self, *inputs):
        first, last = self.children()
        return last(first(torch.cat(inputs, -1)).tanh())


class Actor(Network):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        # Where an action saturates, TorchRL lacks the 1e-6 that SB3 and the REDQ authors add to tanh's slope.
        self.get_submodule("1").bias.data[ACTIONS:] -= 1.5

    def forward(self, observation):
        mean, log_std = super().forward(observation).chunk(2, -1)
        return mean, log_std.exp()


def make_loss(critics, subset):
    module = TensorDictModule(Actor(OBSERVATIONS, 2 * ACTIONS), ["observation"], ["loc", "scale"])
    actor = ProbabilisticActor(module, ["loc", "scale"], distribution_class=TanhNormal, return_log_prob=True)
    critic = ValueOperator(Network(OBSERVATIONS + ACTIONS, 1), ["observation", "action"])
    loss = REDQLoss(
        actor,
        critic,
        num_qvalue_nets=critics,
        sub_sample_len=subset,
        loss_function="l2",
        target_entropy=-ACTIONS,
    )
    loss.make_value_estimator(gamma=GAMMA)
    return loss


def named(name, parameters):
    return {f"{name}.{key[-2]}.{key[-1]}": [tensor] for key, tensor in parameters.items(True, True)}


def drawn_members(trainer):
    """Which targets the last update copied. Their biases tell them apart, and have moved little since."""
    subset, whole = (trainer.read(f"{prefix}target.critics.0.bias")[:, 0] for prefix in ("subset.", ""))
    return [int(np.linalg.norm(whole - member, axis=1).argmin()) for member in subset]


def as_tensordict(batch):
    done = batch.dones.bool()
    following = {
        "observation": batch.next_observations,
        "reward": batch.rewards,
        "done": done,
        "terminated": done,
    }
    return TensorDict({"observation": batch.observations, "action": batch.actions, "next": following}, [ROWS])


@pytest.fixture
def collected(monkeypatch):
    match = Match(SAC, monkeypatch, {}, {"net_arch": [WIDTH], "activation_fn": "tanh"}, {"batch_size": ROWS})
    match.job |= {"algo": "redq", "tau": TAU, "gamma": GAMMA}
    return match


@pytest.mark.parametrize(
    ("critics", "subset", "delay", "where"), [(10, 2, 5, {"threads": 2}), (4, 3, 1, {"device": "reference"})]
)
def test_updates_match(build_dir, monkeypatch, collected, critics, subset, delay, where):
    torch.manual_seed(1)
    loss = make_loss(critics, subset)
    polyak = SoftUpdate(loss, tau=TAU)
    groups = [named("critics", loss.qvalue_network_params), named("actor", loss.actor_network_params)]
    groups.append({"log_alpha": [loss.log_alpha]})
    optimizers = [torch.optim.Adam([parts[0] for parts in group.values()], RATE) for group in groups]
    trained = groups[0] | groups[1] | groups[2]
    tensors = trained | named("target.critics", loss.target_qvalue_network_params)
    ours, theirs, subsets = History(), History(), []

    def step(which, value):
        optimizers[which].zero_grad()
        value.backward()
        theirs.gradients[-1] |= {name: flat([parts[0].grad]) for name, parts in groups[which].items()}
        optimizers[which].step()

    def note_ours():
        ours.note_ours(trainer, tensors, trained)
        subsets.append(drawn_members(trainer))

    job = collected.job | where | {"n_critics": critics, "n_target_critics": subset, "policy_delay": delay}
    with Trainer(build_dir, job, OBSERVATIONS, ACTIONS) as trainer:
        for name, parts in tensors.items():
            trainer.write(name, flat(parts))
        trainer.before_update = note_ours
        trainer.learn(**collected.chunk)
        note_ours()

        for update in range(UPDATES):
            theirs.note_theirs(tensors)
            theirs.gradients.append({})
            noise = torch.tensor(np.stack(collected.draws(trainer, update)))
            members = torch.tensor(subsets[update + 1])
            monkeypatch.setattr(torch.distributions.normal, "_standard_normal", lambda *_, x=noise, **__: x)
            monkeypatch.setattr(torch, "randperm", lambda _, x=members: x)
            rows = trainer.indices(update, 0, ROWS, WARM_UP)
            batch = as_tensordict(collected.model.replay_buffer._get_samples(rows))

            step(0, loss(batch)["loss_qvalue"] * critics / 2)
            polyak.step()
            if (update + 1) % delay:
                ours.gradients[update] = {name: ours.gradients[update][name] for name in groups[0]}
                continue
            losses = loss(batch)
            step(1, losses["loss_actor"])
            step(2, -loss.log_alpha * (losses["action_log_prob_actor"].mean() - ACTIONS))
        theirs.note_theirs(tensors)
    ours.assert_matches(theirs, UPDATES)


def test_every_pair_of_critics_is_drawn_equally_often(build_dir, collected):
    updates, pairs = 2000, collections.Counter()
    job = collected.job | {"n_critics": 5, "gradient_steps": updates, "learning_rate": 0}
    with Trainer(build_dir, job, OBSERVATIONS, ACTIONS) as trainer:
        trainer.before_update = lambda: pairs.update([frozenset(drawn_members(trainer))])
        trainer.learn(**collected.chunk)
    counts = np.array([count for pair, count in pairs.items() if len(pair) == 2])
    assert len(counts) == 10 and counts.sum() == updates - 1  # the first look comes before any draw
    assert np.sum((counts - counts.mean()) ** 2 / counts.mean()) < 27.9  # chi-square, 9 degrees, p = 0.001
