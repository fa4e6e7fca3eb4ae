"""The off-policy and offline algorithms learn from images, through the daemon and its actors."""

from pathlib import Path
from typing import Any

import pytest
from client_process import Client, job_flags
from daemon_process import Daemon, refusal

SEEING = {"cnn_arch": [[8, 3, 2], [8, 2, 1]], "batch_size": 32, "learning_rate": 3e-3, "threads": 1}
CNN = SEEING | {"policy": "CnnPolicy", "features_dim": 16}
MULTI = SEEING | {"policy": "MultiInputPolicy", "cnn_output_dim": 16}
ONLINE = {"steps": 1200, "learning_starts": 200, "train_freq": 1, "buffer_size": 2000, "gamma": 0}
BOX = {"env": "BarBoxLast", "net_arch": [32], "steps": 2000, "learning_rate": 1e-3}

# On the envs with a box of actions the best return is 0, and a policy that does not see gets at most -5.
SEES = -2.5


@pytest.mark.parametrize(
    "job",
    [CNN | {"env": "BarLast"}, MULTI | {"env": "Bars", "double_q": True, "dueling": True}],
    ids=["image", "dict"],
)
def test_dqn_learns(daemon: Daemon, job: dict[str, Any]) -> None:
    # Chance earns 2.5 of 10.
    assert (
        daemon.train(ONLINE | job | {"algo": "dqn", "target_update_interval": 50}).evaluation.return_mean > 9
    )


CONTINUOUS = {
    "sac": ONLINE | MULTI | BOX | {"algo": "sac", "env": "BarsBox", "ent_coef": 0.01},
    "sac-sde": ONLINE | CNN | BOX | {"algo": "sac", "ent_coef": 0.01, "use_sde": True},
    "td3": ONLINE | CNN | BOX | {"algo": "td3", "noise_type": "normal", "noise_std": 0.5},
    "redq-dropout": ONLINE
    | CNN
    | BOX
    | {"algo": "redq", "ent_coef": 0.01, "n_critics": 3, "policy_delay": 2},
}
CONTINUOUS["redq-dropout"] |= {"gradient_steps": 1, "dropout_rate": 0.01, "layer_norm": True}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_actors_and_critics_learn(daemon: Daemon, name: str) -> None:
    assert daemon.train(CONTINUOUS[name]).evaluation.return_mean > SEES


def test_iql_and_cql_learn_from_random_actions(daemon: Daemon, client: Client, probe_actor: Path) -> None:
    random = (
        ONLINE
        | CNN
        | BOX
        | {"algo": "sac", "learning_starts": 2000, "save_dataset": True, "eval_episodes": 0}
    )
    dataset = Path(daemon.train(random).run_dir) / "dataset.safetensors"
    client.env["FASTRL_ACTOR"] = str(probe_actor)
    job = CNN | {"env": BOX["env"], "net_arch": [32], "dataset": str(dataset), "gamma": 0, "steps": 600}
    job |= {"qf_learning_rate": 3e-3, "tau": 0.05}
    for own in ({"algo": "iql"}, {"algo": "cql", "min_q_weight": 0.1, "num_random": 2, "ent_coef": 0.01}):
        assert client.json("train", *job_flags(job | own))["eval_return_mean"] > SEES, own


def test_a_policy_that_does_not_suit_the_images_is_refused_or_warned_of(daemon: Daemon) -> None:
    job = {"algo": "dqn", "env": "BarLast", "steps": 8, "buffer_size": 8, "learning_starts": 0}
    job |= {"target_update_interval": 1}
    assert (
        "the smallest that fits cnn_arch is 36x36" in refusal(daemon.submit, job | {"policy": "CnnPolicy"})[1]
    )
    assert list(daemon.submit(job).warnings) == [
        "MlpPolicy only flattens the env's images; CnnPolicy or MultiInputPolicy convolves them"
    ]
