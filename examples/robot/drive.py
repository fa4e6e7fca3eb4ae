"""Drives the stool in plain MuJoCo, without the task file, as a real one's computer would run its policy.

Usage: python drive.py RUN_DIRECTORY

Prints, as JSON, how far its velocity is from random commands, and the same for a stool that stands still.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastrl
import mujoco
import numpy as np

EPISODES, COMMANDS, STEPS = 20, 3, 100  # each command lasts four seconds
FRAME_SKIP = 4
STRIDES_PER_SECOND = 3
TOP_COMMAND = np.array([0.7, 0.4, 1.5])  # forward, sideways and turning
REACH = np.tile([0.4, 0.4, 0.04], 4)


def tracking_errors(act: Callable[[dict[str, Any]], Any]) -> dict[str, float]:
    """Means over all steps. A stool that falls is left where it lies."""
    model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("scene.xml")))
    random = np.random.default_rng(0)
    errors = []
    for _ in range(EPISODES):
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        to_seat = data.body("seat").xmat.reshape(3, 3).T  # a view, which follows the simulation
        action = np.zeros(model.nu)
        for command in random.uniform(-TOP_COMMAND, TOP_COMMAND, (COMMANDS, 3)):
            for _ in range(STEPS):
                phase = 2 * np.pi * STRIDES_PER_SECOND * data.time
                observation = {
                    "gravity": to_seat @ [0, 0, -1],
                    "spin": data.qvel[3:6],
                    "joint_pos": data.qpos[7:],
                    "joint_vel": data.qvel[6:],
                    "last_action": action,
                    "clock": [np.sin(phase), np.cos(phase)],
                    "velocity_command": command[:2],
                    "turn_command": command[2:],
                }
                action = act(observation)
                data.ctrl = REACH * action
                mujoco.mj_step(model, data, FRAME_SKIP)
                velocity = to_seat @ data.qvel[:3]
                errors.append([np.linalg.norm(velocity[:2] - command[:2]), abs(data.qvel[5] - command[2])])
    velocity_error, turn_error = np.mean(errors, axis=0)
    return {"velocity_error": velocity_error, "turn_error": turn_error}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    policy = tracking_errors(fastrl.load(sys.argv[1]).predict)
    standing = tracking_errors(lambda _: np.zeros(len(REACH)))
    print(json.dumps({"policy": policy, "standing": standing}, indent=2))
