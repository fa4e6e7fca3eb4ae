"""Small policies with images or recurrent layers, and episodes for them to act in."""

from dataclasses import dataclass

import numpy as np
from export_policies import PolicyFile, image, part, spaces_of

STEPS, ENVS = 12, 3

BOX = {"kind": "box", "low": [-20, -30], "high": [20, 30]}
CHOICE = {"kind": "discrete", "count": 4, "start": 0}
CNN = {"cnn_arch": [[5, 3, 2], [3, 2, 1]], "features_dim": 6}
MULTI = {"cnn_arch": [[4, 4, 3]], "cnn_output_dim": 5}
LSTM = {"lstm_hidden_size": 5, "n_lstm_layers": 2}
GRU = LSTM | {"recurrent_cell": "gru"}

FIRST, LAST = [image("", 3, 9, 11)], [image("", 9, 11, 3, channels_last=True)]
CAMERAS = [
    part("arm", 2),
    image("far", 7, 11, 2, channels_last=True),
    part("gear", count=3, start=1),
    image("near", 1, 9, 5),
    part("speed", 3),
    part("friction", 2, critic_only=True),
]


@dataclass(frozen=True)
class Kind:
    policy: str
    parts: list
    settings: dict
    action: dict = None
    masked: bool = False

    @property
    def frames(self):
        return self.settings.get("frame_stack", 1)

    @property
    def visible(self):
        return [each for each in self.parts if not each.get("critic_only")]

    def file(self, build_dir, folder):
        job = {"algo": "ppo", "policy": self.policy, "net_arch": [7]} | self.settings
        job |= {"buffer_size": 100} if job["algo"] in ("dqn", "sac", "td3") else {"n_steps": 8}
        spaces = spaces_of(self.parts, self.action or BOX, self.masked, self.frames)
        policy = PolicyFile.untrained(build_dir, folder, job, spaces).scrambled(np.random.default_rng(4))
        means = {name: old - 1000 for name, old in policy.tensors.items() if name == "observation.mean"}
        return policy.with_tensors(means)

    def episodes(self):
        rng = np.random.default_rng(5)

        def draw(each):
            shape = (STEPS, ENVS, *each["shape"])
            if "image" in each:  # of varying brightness, lest they all look alike to a network
                return np.uint8(
                    rng.integers(rng.integers(1, 257, shape[:3] + (1,) * (len(shape) - 3)), size=shape)
                )
            if "count" in each:
                return rng.integers(each["count"], size=shape) + each["start"]
            return np.float32(rng.normal(0, 2, shape))

        starts = rng.random((STEPS, ENVS)) < 0.2
        starts[0] = True
        masks = np.eye(4, dtype=bool)[rng.integers(4, size=(STEPS, ENVS, 3))].any(axis=2)
        return Episodes(
            self,
            {each["name"]: draw(each) for each in self.visible},
            starts,
            masks if self.masked else [None] * STEPS,
        )


@dataclass(frozen=True)
class Episodes:
    """Each array is [step, env, ...]."""

    kind: Kind
    arrays: dict
    starts: np.ndarray
    masks: np.ndarray

    def stacks(self, step):
        """Each part as [env, frame, ...], with zeros from before an episode's start."""
        ages = np.arange(self.kind.frames)[::-1]
        lasted = self.starts[step::-1].argmax(axis=0)
        stacks = {name: array[step - ages].swapaxes(0, 1) for name, array in self.arrays.items()}
        for stack in stacks.values():
            stack[ages > lasted[:, None]] = 0
        return stacks

    def batch(self, step):
        """As `predict` takes it."""
        parts = {k: stack if self.kind.frames > 1 else stack[:, 0] for k, stack in self.stacks(step).items()}
        return parts.get("", parts)

    def flat(self, step):
        """Frame after frame, the parts in their order."""
        parts = [stack.reshape(ENVS, self.kind.frames, -1) for stack in self.stacks(step).values()]
        return np.concatenate(parts, axis=2, dtype=np.float32).reshape(ENVS, -1)

    def predicted(self, policy):
        """The actions, and for a recurrent policy the states, after each step."""
        state, actions, states = None, [], []
        for step in range(STEPS):
            action, state = policy.predict(
                self.batch(step), state, self.starts[step], action_mask=self.masks[step]
            )
            actions.append(action)
            states.append(np.zeros((ENVS, 0)) if state is None else state)
        return np.array(actions), np.array(states)


KINDS = {
    "first": Kind("CnnPolicy", FIRST, CNN),
    "last": Kind("CnnPolicy", LAST, CNN | {"algo": "td3"}),
    "grey_stack": Kind("CnnPolicy", [image("", 9, 7)], CNN | {"algo": "dqn", "frame_stack": 4}, CHOICE, True),
    "first_stack": Kind("CnnPolicy", FIRST, CNN | {"frame_stack": 2}),
    "last_stack": Kind("CnnPolicy", LAST, CNN | {"algo": "sac", "frame_stack": 3}),
    "own_stack": Kind("CnnPolicy", [image("", 2, 7, 5, 3, channels_last=True)], CNN | {"frame_stack": 2}),
    "flattened": Kind("MlpPolicy", LAST, {"frame_stack": 2}),
    "cameras": Kind("MultiInputPolicy", CAMERAS, MULTI | {"normalize": True}),
    "lstm": Kind("MlpLstmPolicy", [part("", 4)], LSTM),
    "gru": Kind("MlpLstmPolicy", [part("", 4)], GRU | {"algo": "a2c"}, CHOICE, True),
    "one_unit": Kind(
        "CnnLstmPolicy",
        [image("", 1, 2, 3)],
        {"cnn_arch": [[1, 1, 1]], "features_dim": 4, "lstm_hidden_size": 1, "recurrent_cell": "gru"},
    ),
    "cnn_lstm": Kind("CnnLstmPolicy", LAST, CNN | LSTM),
    "everything": Kind("MultiInputLstmPolicy", CAMERAS, MULTI | GRU | {"frame_stack": 2}, CHOICE, True),
}
