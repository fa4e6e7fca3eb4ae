"""The jobs of the learning benchmark, and the score that each must reach."""

from dataclasses import dataclass

# The field of `train --json` that is the score. CleanRL publishes the returns of its last training episodes.
EVALUATION, TRAINING = "eval_return_mean", "recent_return"
DATASET_RETURN = "dataset_return"  # not such a field: the mean return of the dataset that the job saved
# Nor is this: a standing stool's tracking error over the policy's, by its drive.py. It is the lesser of the
# figures for velocity and for turning.
TRACKING = "tracking_gain"

DATASET_JOB = "hopper-dataset"
DATASET = "DATASET"  # in a job's flags: the run directory of DATASET_JOB, for the same seed


@dataclass(frozen=True)
class Job:
    name: str
    flags: str
    bar: float | None = None
    score: str = EVALUATION
    above: tuple[str, ...] = ()  # jobs whose scores it must pass
    is_long: bool = False  # it runs on the first seed only, with all the cores


def cleanrl(algo: str, env: str, bar: float) -> Job:
    name = f"{algo}-{env.split('-', maxsplit=1)[0].lower()}"
    return Job(name, f"--algo {algo} --env {env} --preset cleanrl", bar, TRAINING)


def small(algo: str, env: str) -> str:
    if algo == "droq":
        nets = "--set net_arch=[64,64] --set batch_size=64 --set learning_rate=1e-3"
        return f"--algo sac --env {env} --preset droq {nets} --set normalize.norm_obs=true"
    return f"--algo {algo} --env {env} --preset small"


def pendulum(algo: str) -> Job:
    return Job(
        f"{algo}-pendulum", f"{small(algo, 'Pendulum-v1')} --steps 20000 --set eval_episodes=200", -180
    )


def cheetah(algo: str) -> Job:
    return Job(f"{algo}-halfcheetah", f"{small(algo, 'HalfCheetah-v5')} --steps 200000", 4000)


def early_cheetah(algo: str, above: tuple[str, ...] = ("sac-halfcheetah-30k",)) -> Job:
    flags = f"{small(algo, 'HalfCheetah-v5')} --steps 30000"
    return Job(f"{algo}-halfcheetah-30k", flags, above=above)


def offline_hopper(algo: str, above: tuple[str, ...] = (DATASET_JOB, "bc-hopper")) -> Job:
    flags = f"{small(algo, 'Hopper-v5')} --set dataset={DATASET} --set eval_episodes=20"
    return Job(f"{algo}-hopper", flags, above=above)


REINFORCE = "--algo reinforce --env CartPole-v1 --steps 500000 --set eval_episodes=100"
# The zoo's settings, with larger steps for a run of a tenth of its length.
PONG = (
    "--algo ppo --env gym:PongNoFrameskip-v4 --preset atari --steps 1000000 --set learning_rate=4e-4 "
    "--set clip_range=0.2 --set gae_lambda=0.9 --set eval_episodes=10"
)

TABLE = [
    Job("sac-halfcheetah", "--algo sac --env HalfCheetah-v5 --preset cleanrl --steps 100000", 5000),
    cleanrl("ppo", "HalfCheetah-v5", 1300),
    cleanrl("ppo", "Hopper-v5", 1900),
    cleanrl("ppo", "Walker2d-v5", 1800),
    cleanrl("ppo", "CartPole-v1", 460),
    cleanrl("ppo", "Acrobot-v1", -100),
    cleanrl("dqn", "CartPole-v1", 460),
    cleanrl("dqn", "Acrobot-v1", -100),
    Job("dqn-mountaincar", "--algo dqn --env MountainCar-v0 --preset zoo --set eval_episodes=100", -130),
    Job("a2c-cartpole", "--algo a2c --env CartPole-v1 --preset zoo --set eval_episodes=100", 450),
    Job("reinforce-cartpole", REINFORCE, 450),
    Job("reinforce-cartpole-no-baseline", f"{REINFORCE} --set baseline=false", 450),
    *map(pendulum, ("sac", "td3", "ddpg", "tqc", "redq", "crossq", "droq")),
    *map(cheetah, ("td3", "ddpg", "tqc", "crossq")),
    early_cheetah("sac", above=()),
    early_cheetah("redq"),
    early_cheetah("droq"),
    Job(
        DATASET_JOB,
        "--algo ppo --env Hopper-v5 --preset cleanrl --steps 300000 --set save_dataset=true",
        score=DATASET_RETURN,
    ),
    offline_hopper("bc", above=()),
    offline_hopper("iql"),
    offline_hopper("cql"),
    Job("ppo-stool", "examples/robot/job.yaml", 3, TRACKING),
    Job("ppo-pong", PONG, -10, is_long=True),
]
JOBS = {job.name: job for job in TABLE}
