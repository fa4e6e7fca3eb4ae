# Hopper-v5: the planar one-legged robot of Erez, Tassa and Todorov (2011).
version: 1
model: hopper.xml
frame_skip: 4
max_episode_steps: 1000
fixed_pairs: true

constants:
  forward_reward_weight: 1
  healthy_reward: 1
  ctrl_cost_weight: 0.001
  reset_noise_scale: 0.005

define:
  height: joint("rootz").pos
  tilt: joint("rooty").pos

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: reset_noise_scale * uniform(-1, 1)

observations:
  positions: qpos[1:]  # all but how far it has come
  velocities: clip(qvel, -10, 10)

rewards:
  forward: forward_reward_weight * rate(joint("rootx").pos)
  survive: healthy_reward * (not terminated)
  ctrl: -ctrl_cost_weight * sum(action ** 2)

terminations:
  height: height <= 0.7
  tilt: abs(tilt) >= 0.2
  wild_state: any(abs([qpos[2:], qvel]) >= 100)
