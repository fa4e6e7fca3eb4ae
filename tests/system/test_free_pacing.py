"""`pacing: free` through the daemon and several actors. Results vary from run to run, so the bars are low."""

import os
import signal

import pytest
from daemon_process import SMALL_PPO, SMALL_SAC, wait_until

FREE = {"pacing": "free", "n_envs": 4, "actors": 3, "threads": 1}  # shares of 1, 1 and 2 envs
ROLLOUTS = SMALL_PPO | FREE | {"normalize": True, "chunk_steps": 16, "policy_lag": 1}
BURSTS = SMALL_SAC | FREE | {"train_freq": 2, "gradient_steps": 3, "n_steps": 3}


def values(daemon, job, name):
    return [point.value for point in daemon.metrics(job, name)]


def test_ppo_learns_cartpole(daemon):
    settings = {"algo": "ppo", "env": "CartPole-v1", "n_steps": 128, "batch_size": 128, "n_epochs": 4}
    job = daemon.train(FREE | settings | {"learning_rate": 1e-3, "steps": 102_400, "log_every": 10_240})
    assert max(values(daemon, job, "charts/episodic_return")) >= 200  # random play scores 22
    assert (job.steps, job.updates, job.update_ratio) == (102_400, 3200, 1 / 32)
    assert values(daemon, job, "charts/update_ratio") == [1 / 32] * 10
    assert 0 < max(values(daemon, job, "charts/policy_lag")) <= 2 * 16
    assert values(daemon, job, "charts/dropped_steps")[-1] == job.dropped_steps


def test_dqn_learns_and_its_epsilon_follows_the_job(daemon):
    # One action of three pays 1, for ten steps. No env takes the half of the job's steps that epsilon needs.
    settings = {"algo": "dqn", "env": "ShiftedChoices", "steps": 20_000, "gamma": 0, "train_freq": 1}
    settings |= {"learning_rate": 1e-3, "exploration_fraction": 0.5, "exploration_final_eps": 0.6}
    job = daemon.train(FREE | settings | {"eval_episodes": 50})
    assert job.evaluation.return_mean > 8.5
    assert job.recent_return == pytest.approx(10 * (0.4 + 0.6 / 3), abs=1)
    assert (job.steps, job.updates, job.update_ratio) == (20_000, (20_000 - 100) / 4, 1 / 4)


def test_sac_learns_pendulum(daemon):
    settings = {"algo": "sac", "env": "Pendulum-v1", "net_arch": [32, 32], "batch_size": 64, "steps": 16_000}
    settings |= {"learning_rate": 2e-3, "gradient_steps": -1, "eval_every": 2000, "eval_episodes": 20}
    job = daemon.train(FREE | settings)
    assert job.best_evaluation.return_mean > -500  # random play scores -1,200
    assert (job.steps, job.updates, job.update_ratio) == (16_000, 16_000 - 100, 1)
    assert 0 < job.policy_lag <= 2 * 16 * 4  # the windows of all the shares


def test_steps_past_the_lag_are_dropped_and_the_job_still_ends(daemon):
    job = daemon.train(SMALL_PPO | FREE | {"max_policy_lag": 0, "steps": 5120})
    assert (job.steps, job.updates, job.policy_lag) == (5120, 160, 0)
    assert job.dropped_steps > 0


@pytest.mark.sanitized
@pytest.mark.parametrize(("settings", "ratio"), [(ROLLOUTS, 1 / 32), (BURSTS, 3 / 8)], ids=["ppo", "sac"])
def test_a_paused_job_goes_on_at_the_same_ratio(daemon, settings, ratio):
    job = daemon.submit(settings | {"steps": 10**11, "log_every": 512})
    steps = 0
    for _ in range(3):
        daemon.wait_for_steps(job, steps + 1000)
        paused = daemon.call("Pause", id=job.id)
        steps = paused.steps
        assert (daemon.state(paused), paused.checkpoint_steps, paused.update_ratio) == (
            "PAUSED",
            steps,
            ratio,
        )
        assert 0 <= steps * ratio - paused.updates < 40  # the warm-up, or a rollout that is not full
        daemon.call("Resume", id=job.id)
    last = daemon.call("Cancel", id=job.id)
    points = [point.step for point in daemon.metrics(job, "charts/update_ratio")]
    assert points == list(range(512, points[-1] + 1, 512)) and points[-1] > last.steps - 1024


@pytest.mark.parametrize("settings", [ROLLOUTS, BURSTS], ids=["ppo", "sac"])
def test_no_stopped_actor_holds_up_the_others(daemon, settings):
    job = daemon.submit(
        settings | {"steps": 10**11, "eval_every": 50, "eval_episodes": 3, "actor_timeout": 1000}
    )
    daemon.wait_for_steps(job)
    wait_until(lambda: daemon.get(job).connected_actors == 3)
    for actor in daemon.children():  # one of which is likely to be evaluating
        os.kill(actor, signal.SIGSTOP)
        try:
            daemon.wait_for_steps(job, daemon.get(job).steps + 3000)
        finally:
            os.kill(actor, signal.SIGCONT)
    assert daemon.get(job).actor_restarts == 0
