"""Recurrent policies through the daemon: they learn what takes memory, and their state goes where it must."""

import pytest
from client_process import job_flags
from daemon_process import policy_bytes
from run_outcomes import outcome

RECALL = {"env": "Recall", "n_envs": 8, "net_arch": [16], "threads": 1, "eval_episodes": 400}
LEARNERS = {
    "ppo": {
        "algo": "ppo",
        "steps": 8000,
        "n_steps": 32,
        "batch_size": 64,
        "n_epochs": 4,
        "learning_rate": 3e-3,
    },
    "a2c": {"algo": "a2c", "steps": 16000, "n_steps": 10, "learning_rate": 3e-3},
}
SMALL_CNN = {"cnn_arch": [[4, 3, 2]], "features_dim": 16}
LSTM = {"policy": "MlpLstmPolicy", "lstm_hidden_size": 8}


@pytest.mark.parametrize("algo", LEARNERS)
def test_only_a_recurrent_policy_recalls_the_cue(daemon, algo):
    def score(policy):
        return daemon.train(RECALL | LEARNERS[algo] | policy).evaluation.return_mean

    assert score(LSTM) == score(LSTM | {"recurrent_cell": "gru"}) == 1
    assert score({"policy": "MlpPolicy"}) == pytest.approx(0.5, abs=0.1)


def test_memory_and_images_work_together(daemon):
    """The bar shows only in the first of ten steps. Without memory, the most is 3.25."""
    job = (
        LEARNERS["ppo"]
        | SMALL_CNN
        | LSTM
        | {"env": "BarOnce", "policy": "CnnLstmPolicy", "lstm_hidden_size": 16}
    )
    assert daemon.train(job | {"n_envs": 8, "threads": 1, "gamma": 0.5}).evaluation.return_mean > 9


CARTPOLE = LSTM | {
    "algo": "ppo",
    "env": "CartPole-v1",
    "n_envs": 4,
    "n_steps": 24,
    "batch_size": 40,
    "n_epochs": 2,
    "net_arch": [8],
    "threads": 2,
    "eval_episodes": 0,
}


# With weights that stand still, the learner must find the actors' own probabilities in every minibatch.
@pytest.mark.sanitized
@pytest.mark.parametrize(
    "pacing", [{"policy_lag": 2}, {"pacing": "free", "max_policy_lag": 0}], ids=["lagging", "free"]
)
def test_the_learner_reads_each_step_from_the_actors_state(daemon, pacing):
    still = {"learning_rate": 1e-30, "clip_range": 1e-5, "ortho_init": False, "log_every": 96}
    job = daemon.train(CARTPOLE | still | pacing | {"steps": 960, "chunk_steps": 6, "actors": 2})
    shares = [point.value for point in daemon.metrics(job, "losses/clipfrac")]
    assert len(shares) >= 9 and max(shares) == 0


def test_actors_and_chunks_do_not_change_the_policy(daemon):
    job = CARTPOLE | {"steps": 960, "normalize": True}
    alone, spread = daemon.train(job), daemon.train(job | {"actors": 3, "chunk_steps": 4})
    assert policy_bytes(alone) == policy_bytes(spread)


def test_a_run_that_is_stopped_halfway_ends_with_the_same_bits(client):
    job = CARTPOLE | {"n_steps": 25, "chunk_steps": 5, "policy_lag": 1, "log_every": 1000, "threads": 1}
    for steps, out in ((20_000, "straight"), (10_000, "broken"), (20_000, "broken")):
        client.run("train", *job_flags(job | {"steps": steps}), "--out", out)
    assert "resumed from the checkpoint of step 10000" in client.text("logs", "broken")
    assert outcome(client.cwd / "broken") == outcome(client.cwd / "straight")
