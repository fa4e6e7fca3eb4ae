"""What rl-baselines3-zoo itself makes of an entry: its own code builds the model, on a stand-in env."""

import copy
import functools
import importlib
import inspect
import sys
from types import SimpleNamespace
from unittest import mock

import gymnasium
import torch
import yaml
from stable_baselines3.common import atari_wrappers
from stable_baselines3.common.noise import ActionNoise, NormalActionNoise
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecFrameStack, unwrap_vec_wrapper

# For tuning and publishing, and the zoo's two modules that would change Gymnasium for the other tests.
UNUSED_MODULES = """
    optuna optuna.pruners optuna.samplers optuna.study optuna.trial optuna.visualization huggingface_hub
    huggingface_sb3 rl_zoo3.gym_patches rl_zoo3.import_envs
""".split()  # noqa: SIM905


class EnvironmentName(str):
    @property
    def gym_id(self):
        return str(self)


def import_manager(package):
    """The zoo's module exp_manager, from the folder of its package."""
    stand_ins = {name: mock.MagicMock() for name in UNUSED_MODULES if name not in sys.modules}
    sys.modules.update(stand_ins)
    sys.path.insert(0, str(package.parent))
    try:
        module = importlib.import_module("rl_zoo3.exp_manager")
    finally:
        sys.path.remove(str(package.parent))
        for name in stand_ins:
            del sys.modules[name]
    module.EnvironmentName = EnvironmentName
    parsed = functools.cache(yaml.safe_load)  # the zoo reads its file again for each entry
    module.yaml = SimpleNamespace(safe_load=lambda file: copy.deepcopy(parsed(file.read())))
    return module


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def widths(network):
    return [layer.out_features for layer in network.modules() if isinstance(layer, torch.nn.Linear)]


def built_networks(policy):
    if hasattr(policy, "mlp_extractor"):
        return {"pi": widths(policy.mlp_extractor.policy_net), "vf": widths(policy.mlp_extractor.value_net)}
    if hasattr(policy, "q_net"):
        return widths(policy.q_net.q_net)[:-1]
    actor = (
        widths(policy.actor.latent_pi) if hasattr(policy.actor, "latent_pi") else widths(policy.actor.mu)[:-1]
    )
    return {"pi": actor, "qf": widths(policy.critic.q_networks[0])[:-1]}


def as_setting(value):
    """In the form that a resolved job has."""
    if isinstance(value, type):
        return value.__name__.lower()
    if isinstance(value, ActionNoise):
        return value
    if callable(value):
        start, middle, end = value(1.0), value(0.5), value(0.0)
        assert (middle, end) in [(start, start), (start / 2, 0)]
        return start if middle == start else ("lin", start)
    if isinstance(value, tuple):
        return value[0] if value[1] == "step" else list(value)
    return value


class Screens(gymnasium.Env):
    """Stands in for a game, which would take a tenth of a second to load in each slot."""

    observation_space = gymnasium.spaces.Box(0, 255, (36, 36, 1), "uint8")
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, render_mode=None):
        pass


class AtariArguments(gymnasium.Wrapper):
    """Stands in for AtariWrapper, and keeps what that would have been given."""

    defaults = defaults_of(atari_wrappers.AtariWrapper)

    def __init__(self, env, **arguments):
        super().__init__(env)
        self.atari_wrapper = self.defaults | arguments
        self.atari_wrapper["action_repeat_probability"] = (
            self.atari_wrapper["action_repeat_probability"] or "auto"
        )


gymnasium.register("ZooScreens-v0", f"{__name__}:Screens")


def env_settings(model):
    normalizer = model.get_vec_normalize_env()
    normalize = {"norm_obs": False, "norm_reward": False}
    if normalizer:
        normalize = {"norm_obs": normalizer.norm_obs, "norm_reward": normalizer.norm_reward}
        normalize |= {"clip_obs": normalizer.clip_obs} if normalizer.norm_obs else {}
        normalize |= {"clip_reward": normalizer.clip_reward} if normalizer.norm_reward else {}
        assert normalizer.gamma == model.gamma or not normalizer.norm_reward
    stack = unwrap_vec_wrapper(model.env, VecFrameStack)
    first = model.env.unwrapped.envs[0]
    return {
        "atari_wrapper": first.has_wrapper_attr("atari_wrapper") and first.get_wrapper_attr("atari_wrapper"),
        "n_envs": model.n_envs,
        "normalize": normalize,
        "frame_stack": stack.stacked_obs.n_stack if stack else 1,
        "action_repeat": first.get_wrapper_attr("_skip") if first.has_wrapper_attr("_skip") else 1,
    }


def optimizer_settings(algo, policy):
    if algo != "a2c":
        assert policy.optimizer_class is torch.optim.Adam
        return {}
    if policy.optimizer_class is torch.optim.Adam:
        return {"use_rms_prop": False}
    assert policy.optimizer_class in (torch.optim.RMSprop, RMSpropTFLike)
    return {
        "use_rms_prop": True,
        "rms_prop_tf_like": policy.optimizer_class is RMSpropTFLike,
        "rms_prop_eps": policy.optimizer.defaults["eps"],
    }


def noise_settings(noise):
    if noise is None:
        return {"noise_type": None}
    kind = "normal" if isinstance(noise, NormalActionNoise) else "ornstein-uhlenbeck"
    return {"noise_type": kind, "noise_std": float(noise._sigma[0])}


def zoo_settings(module, file, algo, env_id, folder):
    """Every setting that the zoo would use, and the names of those that the entry gives."""
    stand_in = "ZooScreens-v0" if env_id == "atari" else "CartPole-v1" if algo == "dqn" else "Pendulum-v1"

    class Manager(module.ExperimentManager):
        def read_hyperparameters(self):
            with mock.patch.object(self, "env_name", EnvironmentName(env_id)):
                return super().read_hyperparameters()

    manager = Manager(
        SimpleNamespace(),
        algo,
        stand_in,
        str(folder),
        eval_freq=-1,
        verbose=0,
        device="cpu",
        config=str(file),
    )
    with (
        mock.patch.object(manager, "_save_config"),
        mock.patch.object(atari_wrappers, "AtariWrapper", AtariArguments),
    ):
        model, _ = manager.setup_experiment()
    given = manager._hyperparams | manager._hyperparams.get("policy_kwargs", {})
    values = defaults_of(type(model.policy)) | defaults_of(type(model)) | given
    del values["seed"], values["device"]
    settings = {name: as_setting(value) for name, value in values.items()}
    settings |= env_settings(model) | optimizer_settings(algo, model.policy)
    settings |= {"steps": manager.n_timesteps, "net_arch": built_networks(model.policy)}
    if "action_noise" in values:
        settings |= noise_settings(model.action_noise)
    if hasattr(model, "critic"):
        settings["n_critics"] = len(model.critic.q_networks)
    model.env.close()
    return settings, set(given)
