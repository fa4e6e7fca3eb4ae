"""SAC and its relatives beside a referee's own train(), from the same weights, batches and noise."""

import copy

import numpy as np
import torch
from image_referee import name_encoder, pictured
from sb3_referee import ACTIONS, OBSERVATIONS, Drift, History, Recorder, flat, linears, name_layers
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.vec_env import VecNormalize
from trainer_probe import Trainer

UPDATES, WARM_UP = 10, 150
ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "elu": torch.nn.ELU}


def their_kwargs(network):
    """Settings of the networks, as `policy_kwargs`."""
    kwargs = copy.deepcopy(network)  # SB3 writes into them
    kwargs |= {"activation_fn": ACTIVATIONS[network.get("activation_fn", "relu")]}
    return kwargs | ({"features_extractor_class": NatureCNN} if "features_extractor_class" in network else {})


def name_norms(name, members, kind, parts):
    """`parts` maps fastrl's name for each of a norm's tensors to the module's."""
    norms = [[module for module in member if isinstance(module, kind)] for member in members]
    return {
        f"{name}.norm.{i}.{ours}": [getattr(member[i], theirs) for member in norms]
        for i in range(len(norms[0]))
        for ours, theirs in parts.items()
    }


def name_critics(name, critics):
    """With their encoder, which is under the actor's name if it is shared."""
    owner = name.replace("critics", "actor") if critics.share_features_extractor else name
    encoder = name_encoder(owner, critics.features_extractor)
    norms = name_norms(name, critics.q_networks, torch.nn.LayerNorm, {"weight": "weight", "bias": "bias"})
    return name_layers(name, *map(linears, critics.q_networks)) | norms | encoder


class Match:
    """A referee that has collected some steps. Subclasses say how it differs from SAC."""

    def __init__(self, model_class, monkeypatch, ours_only, network, shared, space=None):
        self.monkeypatch = monkeypatch
        self.job = {"algo": model_class.__name__.lower(), "steps": WARM_UP, "learning_starts": 0}
        self.job |= {"gradient_steps": UPDATES, "train_freq": WARM_UP, "chunk_steps": WARM_UP}
        self.job |= ours_only | network | shared

        recorder = Recorder(1, env_class=Drift if space is None else pictured(space))
        env = VecNormalize(recorder, **ours_only["normalize"]) if "normalize" in ours_only else recorder
        policy = ours_only.get("policy", "MlpPolicy")
        self.model = model_class(
            policy, env, learning_starts=WARM_UP, policy_kwargs=their_kwargs(network), seed=1, **shared
        )
        self.model.set_logger(Logger(None, []))
        self.model.learn(WARM_UP)  # only collects
        self.chunk = recorder.chunk(self.model.replay_buffer.actions[:WARM_UP], np.zeros(WARM_UP))
        if "normalize" in ours_only:
            self.undo_wrapper_quirks(env)

    def undo_wrapper_quirks(self, env):
        """VecNormalize counts the observation after the last step, and hands replay clipped final ones."""
        seen = self.chunk["observations"][:-1]
        env.obs_rms.mean, env.obs_rms.var = np.mean(seen, (0, 1)), np.var(seen, (0, 1))
        ends = np.flatnonzero(self.chunk["flags"])
        self.model.replay_buffer.next_observations[ends, 0] = self.chunk["final_observations"]

    def widen(self):
        """Where actions saturate, float32 leaves SB3's own 1 - tanh^2 off by more than the tolerance."""
        model = self.model
        model.policy.double()
        if model.log_ent_coef is not None:
            model.log_ent_coef.data = model.log_ent_coef.data.double()
        self.monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
        self.monkeypatch.setattr(model.replay_buffer, "to_torch", lambda array: torch.tensor(array).double())

    def name_actor(self):
        actor = self.model.actor
        return name_layers("actor", [*linears(actor.latent_pi), [actor.mu, actor.log_std]])

    def trained(self):
        tensors = self.name_actor() | name_encoder("actor", self.model.actor.features_extractor)
        if self.model.log_ent_coef is not None:
            tensors["log_alpha"] = [self.model.log_ent_coef]
        return tensors | name_critics("critics", self.model.critic)

    def untrained(self):
        return name_critics("target.critics", self.model.critic_target)

    def draws(self, trainer, update):
        """Gaussian noise, in the order that the referee asks for it: for obs, then for next_obs."""
        return [trainer.noise(update, which, self.model.batch_size, ACTIONS) for which in (1, 0)]

    def train_theirs(self, trainer):
        model, history, trained, noise = self.model, History(), self.trained(), []

        # The actor's backward pass adds to the critics' gradients, so each is read as its optimiser steps.
        def note_gradients(optimizer, *_):
            own = {id(p) for group in optimizer.param_groups for p in group["params"]}
            for name, parts in trained.items():
                if id(parts[0]) in own:
                    history.gradients[-1][name] = flat(part.grad for part in parts)

        def sample(*_, **__):
            update = len(history.gradients)
            history.gradients.append({})
            history.note_theirs(trained | self.untrained())
            noise[:] = self.draws(trainer, update)
            rows = trainer.indices(update, 0, model.batch_size, WARM_UP)
            return model.replay_buffer._get_samples(rows, model.get_vec_normalize_env())

        self.monkeypatch.setattr(model.replay_buffer, "sample", sample)
        self.monkeypatch.setattr(
            torch.distributions.normal, "_standard_normal", lambda *_, **__: torch.tensor(noise.pop(0))
        )
        for optimizer in filter(
            None, (model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer)
        ):
            optimizer.register_step_pre_hook(note_gradients)
        model.train(UPDATES, model.batch_size)
        history.note_theirs(trained | self.untrained())
        return history

    def check(self, build_dir, observation=OBSERVATIONS):
        trained = self.trained()
        tensors = trained | self.untrained()
        with Trainer(build_dir, self.job, observation, ACTIONS) as trainer:
            for name, parts in tensors.items():
                # The first values of the temperature and the norms are fastrl's own.
                if name != "log_alpha" and ".norm." not in name:
                    trainer.write(name, flat(parts))
            ours = History()
            trainer.before_update = lambda: self.before_update(trainer, ours, tensors, trained)
            trainer.learn(**self.chunk)
            trainer.before_update()
            theirs = self.train_theirs(trainer)

        # A delayed part keeps its last gradient. That it takes no step shows in its weights.
        delay = self.job.get("policy_delay", getattr(self.model, "policy_delay", 1))
        for update, gradients in enumerate(ours.gradients):
            if (update + 1) % delay:
                ours.gradients[update] = {n: g for n, g in gradients.items() if n.startswith("critics.")}
        ours.assert_matches(theirs, UPDATES)

    def before_update(self, trainer, history, tensors, trained):
        history.note_ours(trainer, tensors, trained)
