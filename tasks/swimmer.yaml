# Swimmer-v5: the three links in a viscous fluid of Coulom (2002).
version: 1
model: swimmer.xml
frame_skip: 4
max_episode_steps: 1000
fixed_pairs: true

constants:
  forward_reward_weight: 1
  ctrl_cost_weight: 0.0001
  reset_noise_scale: 0.1

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: reset_noise_scale * uniform(-1, 1)

observations:
  positions: qpos[2:]  # all but where it is
  velocities: qvel

rewards:
  forward: forward_reward_weight * rate(joint("slider1").pos)
  ctrl: -ctrl_cost_weight * sum(action ** 2)
