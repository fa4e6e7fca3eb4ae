"""What `save_dataset` writes, read back with the safetensors package."""

import os
import resource
import signal
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from client_process import job_flags
from daemon_process import ENDLESS, IDLE, SMALL_PPO, SMALL_SAC, policy_bytes
from dataset_files import CLONING, as_lists, read_own

SAVING = {"save_dataset": True, "eval_episodes": 0, "threads": 1}


def saved(job):
    return Path(job.run_dir) / "dataset.safetensors"


def steps_in(episodes):
    return sum(len(episode.rewards) for episode in episodes)


def replay(env_id, state_of, episodes):
    """Takes each step again in Gymnasium."""
    env = gymnasium.make(env_id).unwrapped
    discrete = isinstance(env.action_space, gymnasium.spaces.Discrete)
    for episode in episodes:
        env.reset()
        for step, action in enumerate(episode.actions):
            action = int(action[0]) if discrete else action
            assert env.action_space.contains(action)
            env.state = state_of(episode.observations[step].astype(float))
            observation, reward, terminated, _, _ = env.step(action)
            np.testing.assert_allclose(observation, episode.observations[step + 1], atol=1e-5)
            assert reward == pytest.approx(episode.rewards[step], abs=1e-4)
            assert terminated == (episode.terminated and step == len(episode.actions) - 1)


@pytest.mark.sanitized
@pytest.mark.parametrize("base", [SMALL_SAC, SMALL_PPO | {"env": "Pendulum-v1", "log_std_init": 1}])
def test_pendulum_steps_are_gymnasiums_despite_scaling(daemon, base):
    job = daemon.train(base | SAVING | {"steps": 512, "n_envs": 2, "normalize": True, "reward_scale": 0.1})
    episodes = read_own(saved(job))
    assert [(len(episode.rewards), episode.terminated) for episode in episodes] == [(200, 0), (56, 0)] * 2
    replay("Pendulum-v1", lambda seen: np.array([np.arctan2(seen[1], seen[0]), seen[2]]), episodes)


def test_cartpole_steps_are_gymnasiums_through_terminations(daemon):
    job = daemon.train(SMALL_PPO | SAVING | {"n_envs": 4, "chunk_steps": 16})
    episodes = read_own(saved(job))
    assert steps_in(episodes) == job.steps
    assert sum(episode.terminated for episode in episodes) == job.episodes > 20
    replay("CartPole-v1", lambda seen: seen, episodes)


def test_actions_are_bit_for_bit_those_that_the_env_got(daemon):
    job = daemon.train(SMALL_PPO | SAVING | {"env": "OffsetBox", "action_bounds": [-77.7, 291.3]})
    for episode in read_own(saved(job)):
        first, second = episode.actions.T
        assert (episode.rewards == -abs(first - np.float32(0.8)) - abs(second - 250) / 400).all()

    job = daemon.train(SMALL_PPO | SAVING | {"env": "ShiftedChoices"})
    for episode in read_own(saved(job)):
        assert (
            episode.rewards == (episode.actions[:, 0] == np.round(1.5 * episode.observations[:-1, 0]))
        ).all()


@pytest.mark.sanitized
def test_the_file_is_the_same_for_any_actors_and_saving_changes_no_training(daemon):
    # Enough to pass through the disk several times.
    job = SMALL_PPO | SAVING | {"env": "Endless", "n_envs": 3, "n_steps": 16384, "batch_size": 16384}
    one, three = (daemon.train(job | {"actors": actors, "chunk_steps": 512}) for actors in (1, 3))
    assert saved(one).read_bytes() == saved(three).read_bytes()
    episodes = read_own(saved(one))
    assert [len(episode.rewards) for episode in episodes] == [16384] * 3
    assert len(np.unique(np.concatenate([episode.observations for episode in episodes]), axis=0)) == 3 * 16385

    alone = daemon.train(job | {"n_envs": 1})
    assert as_lists(read_own(saved(alone))) == as_lists(episodes[:1])
    plain = daemon.train(job | {"n_envs": 1, "save_dataset": False})
    assert policy_bytes(plain) == policy_bytes(alone)
    assert not saved(plain).exists()


@pytest.mark.sanitized
def test_a_cancelled_job_keeps_its_steps_and_a_lost_actor_cuts_the_episode(daemon):
    job = daemon.submit(ENDLESS | SAVING | {"env": "Endless"})
    daemon.wait_for_steps(job)
    os.kill(daemon.children()[0], signal.SIGKILL)
    daemon.wait_for_steps(job, daemon.get(job).steps + 1024)
    assert not saved(job).exists()
    ended = daemon.call("Cancel", id=job.id)
    episodes = read_own(saved(job))
    assert (daemon.state(ended), steps_in(episodes)) == ("CANCELLED", ended.steps)
    assert [episode.terminated for episode in episodes] == [False, False]
    assert not list(Path(job.run_dir).glob(".*"))


@pytest.mark.sanitized
def test_a_job_that_is_cancelled_while_paused_saves_its_steps_too(daemon):
    settings = (
        SMALL_SAC | SAVING | {"n_envs": 2, "frame_stack": 2, "action_bounds": [-1, 1], "buffer_size": 999}
    )
    job = daemon.wait_for_steps(daemon.submit(settings | {"steps": 10**6}), 500)
    steps = daemon.call("Pause", id=job.id).steps
    assert daemon.state(daemon.call("Cancel", id=job.id)) == "CANCELLED"
    assert saved(job).read_bytes() == saved(daemon.train(settings | {"steps": steps})).read_bytes()

    daemon.wait_for_steps(daemon.call("Resume", id=job.id), steps + 1)
    steps = daemon.call("Cancel", id=job.id).steps
    assert steps_in(read_own(saved(job))) == steps


def test_a_recording_used_with_another_env_or_action_repeat_gets_a_warning(daemon, client):
    same = {"env": "HalfCheetah-v5", "action_repeat": 2}
    recorded = daemon.train(SMALL_SAC | SAVING | same | {"steps": 5})

    def warnings(job):
        return client.run("check", *job_flags(CLONING | job | {"dataset": recorded.run_dir}))[1].splitlines()

    assert warnings(same) == []
    assert warnings({"env": "Walker2d-v5"}) == [
        "warning: the dataset was recorded on HalfCheetah-v5, and the job's env is Walker2d-v5",
        "warning: the dataset was recorded with action_repeat 2, and the job's is 1",
    ]


def test_a_failed_job_keeps_its_sound_steps(daemon):
    job, kind = daemon.fail(SMALL_PPO | SAVING | {"env": "GivesNan"})
    episodes = read_own(saved(job))
    assert (kind, steps_in(episodes)) == ("ENV_FAILED", 960)
    assert all(np.isfinite(episode.observations).all() for episode in episodes)

    job, _ = daemon.fail(SMALL_PPO | SAVING | {"env": "Raises"})
    assert not saved(job).exists()


@pytest.mark.sanitized
@pytest.mark.parametrize("steps", [2560, 8192], ids=["at the end", "on the way"])
def test_a_full_disk_pauses_the_job_and_loses_no_step(start_daemon, steps):
    daemon = start_daemon(launcher=["prlimit", "--fsize=60000:unlimited"])
    settings = SMALL_PPO | SAVING | {"steps": steps, "log_every": 10**6}
    job = daemon.wait(daemon.submit(settings | {"final_checkpoint": False}))
    assert daemon.state(job) == "PAUSED"
    assert "File too large; make room" in job.note
    assert not saved(job).exists()
    assert not list(Path(job.run_dir).rglob(".*"))

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    daemon.call("Resume", id=job.id)
    assert daemon.state(daemon.wait(job)) == "SUCCEEDED"
    assert saved(job).read_bytes() == saved(daemon.train(settings)).read_bytes()
    assert not Path(job.run_dir, "checkpoint").exists()


def test_a_cancel_that_cannot_save_says_so(daemon, client):
    job = daemon.wait_for_steps(daemon.submit(IDLE | SAVING | {"log_every": 10**6}))
    room = (len(daemon.log(job)) + 1024, resource.RLIM_INFINITY)  # for the log, and not for the policy
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, room)
    told = client.text("--connect", daemon.address, "cancel", job.id)
    assert told.startswith("job 1 has failed: ") and "File too large" in told
    assert daemon.state(daemon.get(job)) == "FAILED"


def test_a_fetched_run_is_a_dataset(daemon, client):
    job = daemon.train(SMALL_SAC | SAVING)
    client.run("--connect", daemon.address, "fetch", job.id, "--out", "run")
    assert (client.cwd / "run/dataset.safetensors").read_bytes() == saved(job).read_bytes()
    flags = job_flags(CLONING | {"env": "Pendulum-v1", "dataset": "run"})
    assert client.json("check", *flags)["dataset"] == {
        "steps": 400,
        "episodes": 2,
        "mean_return": pytest.approx(job.recent_return),
    }
    (client.cwd / "run/dataset.safetensors").unlink()
    assert "this run has no dataset.safetensors" in client.refusal("check", *flags)
