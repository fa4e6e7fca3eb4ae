"""Ten updates of each offline algorithm against its referee, from the same weights, batches and noise.

IQL is TorchRL's IQLLoss. CQL's Bellman, actor and temperature losses are those of TorchRL's CQLLoss, whose
penalty departs from the paper in three ways: it values the next policy's actions at the next observation, it
takes a log-sum-exp over each three draws instead of over all, and it does not apply the Lagrange multiplier.
So the penalty is PyTorch autograd on the paper's equation, and TorchRL's own where there are three draws.
"""

import math

import numpy as np
import pytest
import torch
from dataset_file import Episode, write_dataset
from sb3_referee import ACTIONS, OBSERVATIONS, History, flat
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torch.distributions import Bernoulli, Categorical, Independent, Normal
from torchrl.modules import ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import CQLLoss, IQLLoss
from trainer_probe import Trainer

pytestmark = pytest.mark.filterwarnings("ignore:No target network updater")

UPDATES, EPISODES = 10, 40
STEPS = 2 * UPDATES  # at the very end of a schedule, a step is lost in float32's rounding
COUNTS, STARTS = [3, 1, 4], [-1, 5, 0]
SPACES = {
    "box": ACTIONS,
    "discrete": {"kind": "discrete", "count": ACTIONS, "start": 0},
    "multi-discrete": {"kind": "multi_discrete", "counts": COUNTS, "starts": STARTS},
    "multi-binary": {"kind": "multi_binary", "size": ACTIONS},
}
SMALL = {"net_arch": [24, 16], "batch_size": 50}


@pytest.fixture(autouse=True)
def in_double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def make_choices(rng, kind, steps):
    if kind == "multi-discrete":
        return rng.integers(COUNTS, size=(steps, ACTIONS)) + STARTS
    return (
        rng.integers(ACTIONS, size=(steps, 1)) if kind == "discrete" else rng.random((steps, ACTIONS)) < 0.3
    )


def make_episodes(kind):
    """Some end by termination and some are cut short. Many continuous actions are exactly -1 or 1."""
    rng = np.random.default_rng(0)
    episodes = []
    for steps in rng.integers(1, 8, EPISODES):
        box = np.clip(rng.normal(0.2, 0.8, (steps, ACTIONS)), -1, 1)
        arrays = (
            rng.normal(0.3, 1.2, (steps + 1, OBSERVATIONS)),
            box if kind == "box" else make_choices(rng, kind, steps),
            rng.normal(0, 1.5, steps),
        )
        episodes.append(Episode(*map(np.float32, arrays), rng.random() < 0.5))
    return episodes


def return_std(episodes, gamma):
    returns = []
    for episode in episodes:
        discounted = 0
        returns += [discounted := gamma * discounted + reward for reward in episode.rewards.tolist()]
    return np.std(returns)


def transitions(episodes, job):
    """All the steps, as TorchRL takes them."""

    def joined(part):
        return torch.tensor(np.concatenate([part(episode) for episode in episodes])).double()

    obs, next_obs = joined(lambda e: e.observations[:-1]), joined(lambda e: e.observations[1:])
    reward = joined(lambda e: e.rewards)[:, None]
    if "normalize" in job:
        limits = job["normalize"]
        mean, std = obs.mean(0), obs.std(0, correction=0)
        obs, next_obs = (
            ((x - mean) / std).clamp(-limits["clip_obs"], limits["clip_obs"]) for x in (obs, next_obs)
        )
        reward = (reward / return_std(episodes, job["gamma"])).clamp(
            -limits["clip_reward"], limits["clip_reward"]
        )
    done = joined(lambda e: np.arange(len(e.rewards)) == len(e.rewards) - 1).bool()[:, None]
    terminated = done & joined(lambda e: np.full(len(e.rewards), e.terminated)).bool()[:, None]
    following = {"observation": next_obs, "reward": reward, "done": done, "terminated": terminated}
    return TensorDict(
        {"observation": obs, "action": joined(lambda e: e.actions), "next": following}, [len(obs)]
    )


class Network(nn.Module):
    def __init__(self, job, inputs, outputs):
        super().__init__()
        widths = [inputs, *job.get("net_arch", [256, 256]), outputs]
        self.layers = nn.ModuleList(map(nn.Linear, widths[:-1], widths[1:]))
        self.activation = getattr(torch, job.get("activation_fn", "relu"))

    def forward(self, *inputs):
        x = self.layers[0](torch.cat(inputs, -1))
        for layer in self.layers[1:]:
            x = layer(self.activation(x))
        return x


class Gaussian(Network):
    def __init__(self, job):
        super().__init__(job, OBSERVATIONS, ACTIONS)
        self.log_std = nn.Parameter(torch.zeros(ACTIONS))

    def forward(self, obs):
        mean = super().forward(obs)
        return mean, self.log_std.exp().expand_as(mean)


class SoftGaussian(Network):
    def __init__(self, job):
        super().__init__(job, OBSERVATIONS, 2 * ACTIONS)

    def forward(self, obs):
        mean, log_std = super().forward(obs).chunk(2, -1)
        return mean, log_std.clamp(-20, 2).exp()


class Squashed(TanhNormal):
    """With Stable-Baselines3's 1e-6 under the logarithm of the tanh's slope, as in fastrl's SAC."""

    def log_prob(self, action):
        return super().log_prob(action) - torch.log1p(1e-6 / (1 - action**2)).sum(-1)


def diagonal_normal(loc, scale):
    return Independent(Normal(loc, scale), 1)


def as_actor(network, distribution):
    module = TensorDictModule(network, ["observation"], ["loc", "scale"])
    return ProbabilisticActor(module, ["loc", "scale"], distribution_class=distribution)


def as_critic(job):
    return ValueOperator(Network(job, OBSERVATIONS + ACTIONS, 1), ["observation", "action"])


def named(name, parameters):
    """Tensors by fastrl's names, from pairs of a key and a tensor. Both sides stack members."""
    return {"log_std" if key[-1] == "log_std" else f"{name}.{key[-2]}.{key[-1]}": x for key, x in parameters}


def leaves(name, params):
    return named(name, params.items(include_nested=True, leaves_only=True))


def call(module, params, *inputs):
    with params.to_module(module):
        return module(*inputs)


def rate(setting, update):
    if isinstance(setting, str):
        return float(setting.removeprefix("cos_")) * (1 + math.cos(math.pi * update / STEPS)) / 2
    return setting


class Referee:
    """Has `tensors` by fastrl's names, and `update`, which calls `descend` for each loss."""

    def __init__(self, job, tensors):
        self.job, self.tensors = job, tensors
        self.trained = [name for name in tensors if not name.startswith("target.")]
        self.optimizers = {name: torch.optim.Adam([tensors[name]]) for name in self.trained}
        self.history = History()

    def adjust(self, data):
        """May change some first weights, and gives their names."""
        return []

    def descend(self, *steps):
        """Takes every gradient, then every step. A step is a loss, the networks that it trains and a rate."""
        gradients, rates = {}, {}
        for loss, networks, learning_rate in steps:
            names = [name for name in self.trained if name.split(".")[0] in networks.split()]
            found = torch.autograd.grad(loss, [self.tensors[name] for name in names], retain_graph=True)
            gradients |= zip(names, found, strict=True)
            rates |= dict.fromkeys(names, learning_rate)
        for name, gradient in gradients.items():
            self.history.gradients[-1][name] = flat([gradient])
            self.tensors[name].grad = gradient
            self.optimizers[name].param_groups[0]["lr"] = rates[name]
            self.optimizers[name].step()

    def move_targets(self, update):
        if update % self.job.get("target_update_interval", 1) == 0:
            for name in self.tensors.keys() - self.trained:
                source = self.tensors[name.removeprefix("target.")]
                self.tensors[name].data.lerp_(source.data, self.job.get("tau", 0.005))

    def note_weights(self):
        self.history.note_theirs({name: [tensor] for name, tensor in self.tensors.items()})


class Cloning(Referee):
    def __init__(self, job, kind):
        logits = sum(COUNTS) if kind == "multi-discrete" else ACTIONS
        self.actor = Gaussian(job) if kind == "box" else Network(job, OBSERVATIONS, logits)
        self.kind = kind
        super().__init__(job, named("actor", ((k.split("."), x) for k, x in self.actor.named_parameters())))

    def update(self, update, batch, _):
        outputs = self.actor(batch["observation"])
        if self.kind == "discrete":
            log_prob = Categorical(logits=outputs).log_prob(batch["action"][:, 0])
        elif self.kind == "multi-discrete":
            parts = zip(outputs.split(COUNTS, -1), batch["action"].T, STARTS, strict=True)
            log_prob = sum(Categorical(logits=logits).log_prob(a - start) for logits, a, start in parts)
        elif self.kind == "multi-binary":
            log_prob = Bernoulli(logits=outputs).log_prob(batch["action"]).sum(-1)
        else:
            log_prob = diagonal_normal(*outputs).log_prob(batch["action"])
        self.descend((-log_prob.mean(), "actor log_std", rate(self.job.get("learning_rate", 3e-4), update)))


def actor_and_critics(loss):
    return (
        leaves("actor", loss.actor_network_params)
        | leaves("critics", loss.qvalue_network_params)
        | leaves("target.critics", loss.target_qvalue_network_params)
    )


class Implicit(Referee):
    def __init__(self, job):
        self.loss = IQLLoss(
            as_actor(Gaussian(job), diagonal_normal),
            as_critic(job),
            ValueOperator(Network(job, OBSERVATIONS, 1), ["observation"]),
            num_qvalue_nets=job.get("n_critics", 2),
            loss_function="l2",
            temperature=job.get("temperature", 3),
            expectile=job.get("expectile", 0.7),
        )
        self.loss.make_value_estimator(gamma=job.get("gamma", 0.99))
        super().__init__(job, actor_and_critics(self.loss) | leaves("value", self.loss.value_network_params))

    def adjust(self, data):
        """Centres the advantages, so that the expectile and the clip each have rows on both sides."""
        with torch.no_grad():
            inputs = torch.cat([data["observation"], data["action"]], -1)
            members = self.loss.target_qvalue_network_params["module"].unbind(0)
            q = torch.stack([call(self.loss.qvalue_network.module, member, inputs) for member in members])
            v = call(
                self.loss.value_network.module, self.loss.value_network_params["module"], data["observation"]
            )
            last_bias = max(name for name in self.tensors if name.startswith("value.") and "bias" in name)
            self.tensors[last_bias] += (q.amin(0) - v).median()
        return [last_bias]

    def update(self, update, batch, trainer):
        self.mean_weight = trainer.read("metric.losses/advantage_weight").item()
        losses = self.loss(batch)
        critic_rate = self.job.get("qf_learning_rate", 3e-4)
        self.descend(
            (losses["loss_actor"], "actor log_std", rate(self.job.get("learning_rate", "cos_3e-4"), update)),
            (losses["loss_value"], "value", critic_rate),
            (losses["loss_qvalue"] / 2, "critics", critic_rate),  # Adam does not see the half
        )
        self.move_targets(update)


class Conservative(Referee):
    def __init__(self, job, monkeypatch):
        self.draws, self.weight = job.get("num_random", 10), job.get("min_q_weight", 5)
        self.policy, self.critic = SoftGaussian(job), as_critic(job)
        self.loss = CQLLoss(
            as_actor(self.policy, Squashed),
            self.critic,
            loss_function="l2",
            alpha_init=job.get("ent_coef", 1),
            target_entropy=-ACTIONS,
            min_q_weight=self.weight,
            num_random=self.draws,
            deterministic_backup=job.get("deterministic_backup", True),
        )
        self.loss.make_value_estimator(gamma=job.get("gamma", 0.99))
        tensors = actor_and_critics(self.loss)
        if "ent_coef" not in job:
            tensors["log_alpha"] = self.loss.log_alpha
        if "with_lagrange" in job:
            tensors["log_alpha_prime"] = nn.Parameter(torch.zeros(()))
        super().__init__(job, tensors)
        self.monkeypatch, self.noise = monkeypatch, []
        monkeypatch.setattr(
            torch.distributions.normal, "_standard_normal", lambda *_, **__: self.noise.pop(0)
        )

    def papers_penalty(self, batch, uniform):
        """The sum over the critics of E[log sum exp (Q(s, a') - log p(a')) - Q(s, a)], weighted."""
        actions, log_probs = [], []
        for drawn in uniform:
            actions.append(drawn)
            log_probs.append(torch.full(batch.shape, math.log(0.5**ACTIONS)))
            for obs in (batch["observation"], batch["next", "observation"]):
                with torch.no_grad():
                    policy = Squashed(*self.policy(obs))
                    actions.append(policy.rsample())
                    log_probs.append(policy.log_prob(actions[-1]))
        actions = torch.stack([batch["action"], *actions])
        gaps = 0
        for member in self.loss.qvalue_network_params.unbind(0):
            obs = batch["observation"].expand(len(actions), -1, -1)
            q = call(self.critic.module, member["module"], obs, actions)[..., 0]
            gaps += (torch.logsumexp(q[1:] - torch.stack(log_probs), 0) - q[0]).mean()
        return self.weight * gaps

    def torchrls_penalty(self, batch, uniform):
        def at_this_observation(*arguments, **keywords):
            drawn, log_prob = CQLLoss._get_policy_actions(self.loss, *arguments, **keywords)
            return drawn.set("observation", batch["observation"]), log_prob

        with self.monkeypatch.context() as patch:
            patch.setattr(self.loss, "_get_policy_actions", at_this_observation)
            patch.setattr(torch.Tensor, "uniform_", lambda *_: uniform[0])
            return self.loss.cql_loss(batch)[0]

    def update(self, update, batch, trainer):
        # The draws come in this order: the backup's; uniform, present and next, in turn; the actor's.
        uniform = []
        for which in range(3 * self.draws + 2):
            if which % 3 == 1 and which <= 3 * self.draws:
                uniform.append(
                    2 * torch.tensor(trainer.noise(update, which, len(batch), ACTIONS, uniform=True)).double()
                    - 1
                )
            else:
                self.noise.append(torch.tensor(trainer.noise(update, which, len(batch), ACTIONS)).double())

        actor_rate, critic_rate = self.job.get("learning_rate", 1e-4), self.job.get("qf_learning_rate", 3e-4)
        bellman_loss = self.loss.q_loss(batch)[0]
        penalty = (self.torchrls_penalty if self.draws == 1 else self.papers_penalty)(batch, uniform)
        steps = []
        if "with_lagrange" in self.job:
            penalty = self.tensors["log_alpha_prime"].exp() * (penalty - 2 * self.job["lagrange_thresh"])
            steps.append((-penalty / 2, "log_alpha_prime", critic_rate))
        self.descend((bellman_loss + penalty, "critics", critic_rate), *steps)
        self.move_targets(update)

        actor_loss, drawn = self.loss.actor_loss(batch)
        steps = (
            [(self.loss.alpha_loss(drawn)[0], "log_alpha", actor_rate)] if "log_alpha" in self.tensors else []
        )
        self.descend((actor_loss, "actor", actor_rate), *steps)
        assert not self.noise


@pytest.fixture
def compare(build_dir, tmp_path):
    """Runs both sides from fastrl's first weights."""

    def run(algo, referee, kind="box"):
        episodes = make_episodes(kind)
        data = transitions(episodes, referee.job)
        job = {"algo": algo, "dataset": write_dataset(tmp_path / "data", episodes)}
        job |= {"steps": STEPS, "eval_every": UPDATES}  # which ends the first round
        with Trainer(build_dir, job | referee.job, OBSERVATIONS, SPACES[kind]) as trainer:
            for name, tensor in referee.tensors.items():
                tensor.data.copy_(torch.tensor(trainer.read(name)).reshape(tensor.shape))
            for name in referee.adjust(data):
                trainer.write(name, flat([referee.tensors[name]]))
            ours = History()
            trainer.before_update = lambda: ours.note_ours(trainer, referee.tensors, referee.trained)
            trainer.learn_round()
            trainer.before_update()

            for update in range(UPDATES):
                referee.note_weights()
                referee.history.gradients.append({})
                rows = trainer.indices(update, 0, referee.job.get("batch_size", 256), len(data))
                referee.update(update, data[torch.tensor(rows).long()], trainer)
            referee.note_weights()
        ours.assert_matches(referee.history, UPDATES)

    return run


@pytest.mark.parametrize("kind", SPACES)
def test_bc_matches(compare, kind):
    compare("bc", Cloning(SMALL | {"learning_rate": 1e-3, "threads": 2}, kind), kind)


NORMALISED = {"normalize": {"clip_obs": 1.5, "clip_reward": 1}, "gamma": 0.9}
RAGGED = {"net_arch": [33, 21], "activation_fn": "tanh", "batch_size": 37, "threads": 3, "tau": 0.05}
RATES = {"learning_rate": 1e-3, "qf_learning_rate": 2e-3}


@pytest.mark.parametrize(
    "job",
    [
        pytest.param({}, id="defaults"),
        pytest.param(SMALL | NORMALISED | {"device": "reference"}, id="normalised"),
        pytest.param(
            RAGGED | RATES | {"n_critics": 3, "expectile": 0.9, "target_update_interval": 3}, id="ragged"
        ),
    ],
)
def test_iql_matches(compare, job):
    compare("iql", Implicit(job))


def test_iql_clips_its_weights(compare):
    referee = Implicit(SMALL | {"temperature": 100})
    compare("iql", referee)
    assert 10 < referee.mean_weight < 90  # so some were at 100, and some were not


@pytest.mark.parametrize(
    "job",
    [
        pytest.param(SMALL, id="defaults"),
        pytest.param(SMALL | NORMALISED | {"num_random": 1, "device": "reference"}, id="torchrls-penalty"),
        pytest.param(
            RAGGED
            | RATES
            | {"num_random": 3, "with_lagrange": True, "lagrange_thresh": 4, "min_q_weight": 2},
            id="lagrange",
        ),
        pytest.param(
            SMALL
            | {"num_random": 2, "deterministic_backup": False, "ent_coef": 0.3, "target_update_interval": 3},
            id="soft-backup",
        ),
    ],
)
def test_cql_matches(compare, monkeypatch, job):
    compare("cql", Conservative(job, monkeypatch))
