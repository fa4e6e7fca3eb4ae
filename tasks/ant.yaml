# Ant-v5: the four-legged robot of Schulman, Moritz, Levine, Jordan and Abbeel (2015).
version: 1
model: ant.xml
frame_skip: 5
max_episode_steps: 1000
fixed_pairs: true

constants:
  forward_reward_weight: 1
  healthy_reward: 1
  ctrl_cost_weight: 0.5
  contact_cost_weight: 0.0005
  reset_noise_scale: 0.1

define:
  forces: clip(cfrc_ext, -1, 1)

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: normal(0, reset_noise_scale)

observations:
  positions: qpos[2:]  # all but where it is
  velocities: qvel
  contact_forces: forces[1:]  # row 0 is the world's

rewards:
  forward: forward_reward_weight * rate(body("torso").pos.x)
  survive: healthy_reward * (not terminated)
  ctrl: -ctrl_cost_weight * sum(action ** 2)
  contact: -contact_cost_weight * sum(forces ** 2)

terminations:
  height: not 0.2 <= qpos[2] <= 1
