"""Double and duelling DQN against TorchRL's loss and network, from the same weights and batches."""

import numpy as np
import pytest
import torch
from sb3_referee import ACTIONS, OBSERVATIONS, History, Recorder, flat
from stable_baselines3 import DQN
from tensordict import TensorDict
from torchrl.data import Categorical
from torchrl.modules import MLP, QValueActor
from torchrl.modules.models.models import DuelingMlpDQNet
from torchrl.objectives import DQNLoss
from trainer_probe import Trainer

UPDATES, STEPS, ROWS, GAMMA, RATE = 10, 150, 45, 0.9, 1e-3
STREAMS = {"features": "trunk", "advantage": "advantage", "value": "value"}


def collect():
    """Random steps, as fastrl's chunk and in Stable-Baselines3's replay. It seeds PyTorch too."""
    recorder = Recorder(1, discrete=True)
    replay = (
        DQN("MlpPolicy", recorder, learning_starts=STEPS + 1, train_freq=1, seed=1).learn(STEPS).replay_buffer
    )
    return recorder.chunk(replay.actions[:STEPS], np.zeros(STEPS)), replay


def make_network(widths, dueling):
    relu = {"activation_class": torch.nn.ReLU}
    if not dueling:
        return MLP(OBSERVATIONS, ACTIONS, num_cells=widths, **relu)
    *trunk, last = widths
    network = DuelingMlpDQNet(
        ACTIONS,
        mlp_kwargs_feature={"in_features": OBSERVATIONS, "num_cells": trunk[:-1], **relu}
        | {"out_features": trunk[-1] if trunk else 1},
        mlp_kwargs_output={"in_features": trunk[-1] if trunk else OBSERVATIONS, "num_cells": last, **relu},
    )
    if not trunk:
        network.features = torch.nn.Identity()
    return network


def named(prefix, parameters):
    """An activation takes up every second place in TorchRL's networks."""
    return {
        f"{prefix}{STREAMS.get(key[-3], 'q')}.{int(key[-2]) // 2}.{key[-1]}": [tensor]
        for key, tensor in parameters.items(True, True)
    }


def as_tensordict(batch):
    done = batch.dones.bool()
    following = {"observation": batch.next_observations, "reward": batch.rewards}
    following |= {"done": done, "terminated": done}
    return TensorDict(
        {"observation": batch.observations, "action": batch.actions[:, 0], "next": following}, [ROWS]
    )


@pytest.mark.filterwarnings("ignore:No target network updater")
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"net_arch": [24, 17], "td_loss": "mse"}, id="squared"),
        pytest.param({"net_arch": [24, 17], "double_q": True}, id="double"),
        pytest.param({"net_arch": [24], "dueling": True, "device": "reference"}, id="duelling"),
        pytest.param({"net_arch": [33, 21, 17], "dueling": True, "double_q": True, "threads": 2}, id="both"),
    ],
)
def test_updates_match(build_dir, settings):
    chunk, replay = collect()
    network = QValueActor(
        make_network(settings["net_arch"], "dueling" in settings), spec=Categorical(ACTIONS)
    )
    loss = DQNLoss(
        network,
        loss_function="l2" if "td_loss" in settings else "smooth_l1",
        double_dqn="double_q" in settings,
        action_space="categorical",
    )
    loss.make_value_estimator(gamma=GAMMA)
    trained, targets = (
        named("", loss.value_network_params),
        named("target.", loss.target_value_network_params),
    )
    for (tensor,) in targets.values():  # so that the two networks disagree about the best action
        tensor.data += 0.2 * torch.randn_like(tensor)
    optimizer = torch.optim.Adam([tensor for (tensor,) in trained.values()], RATE)

    job = {
        "algo": "dqn",
        "steps": STEPS,
        "train_freq": STEPS,
        "chunk_steps": STEPS,
        "gradient_steps": UPDATES,
    }
    job |= {"batch_size": ROWS, "gamma": GAMMA, "learning_rate": RATE, "max_grad_norm": None} | settings
    ours, theirs = History(), History()
    with Trainer(build_dir, job, OBSERVATIONS, ACTIONS, discrete=True) as trainer:
        for name, parts in (trained | targets).items():
            trainer.write(name, flat(parts))
        trainer.before_update = lambda: ours.note_ours(trainer, trained | targets, trained)
        trainer.learn(**chunk)
        trainer.before_update()

        for update in range(UPDATES):
            theirs.note_theirs(trained | targets)
            optimizer.zero_grad()
            value = loss(as_tensordict(replay._get_samples(trainer.indices(update, 0, ROWS, STEPS))))["loss"]
            value.backward()
            theirs.gradients.append({name: flat([tensor.grad]) for name, (tensor,) in trained.items()})
            optimizer.step()
        theirs.note_theirs(trained | targets)
        assert trainer.read("metric.losses/td_loss").item() == pytest.approx(value.item(), rel=1e-4)
    ours.assert_matches(theirs, UPDATES)


def test_every_part_of_a_duelling_network_is_copied_to_its_target(build_dir):
    chunk, _ = collect()
    layers = ("trunk.0", "advantage.0", "advantage.1", "value.0", "value.1")
    job = {"algo": "dqn", "dueling": True, "steps": STEPS, "chunk_steps": STEPS, "train_freq": 10}
    names = [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
    with Trainer(build_dir, job | {"target_update_interval": STEPS}, OBSERVATIONS, ACTIONS, True) as trainer:
        first, before_last_update = {name: trainer.read(name) for name in names}, {}
        trainer.before_update = lambda: before_last_update.update({n: trainer.read(n) for n in names})
        trainer.learn(**chunk)
        for name in names:
            assert np.array_equal(trainer.read(f"target.{name}"), before_last_update[name])
            assert not np.array_equal(first[name], before_last_update[name])
