# HalfCheetah-v5: the planar runner of Wawrzynski (2009). It cannot fall, so only the time limit ends it.
version: 1
model: half_cheetah.xml
frame_skip: 5
max_episode_steps: 1000
fixed_pairs: true

constants:
  forward_reward_weight: 1
  ctrl_cost_weight: 0.1
  reset_noise_scale: 0.1

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: normal(0, reset_noise_scale)

observations:
  positions: qpos[1:]  # all but how far it has come
  velocities: qvel

rewards:
  forward: forward_reward_weight * rate(joint("rootx").pos)
  ctrl: -ctrl_cost_weight * sum(action ** 2)
