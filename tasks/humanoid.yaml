# Humanoid-v5: the biped of Tassa, Erez and Todorov (2012).
version: 1
model: humanoid.xml
frame_skip: 5
max_episode_steps: 1000

constants:
  forward_reward_weight: 1.25
  healthy_reward: 5
  ctrl_cost_weight: 0.1
  contact_cost_weight: 5.0e-7
  reset_noise_scale: 0.01

define:
  centre_of_mass: dot(body().mass, body().com.x) / sum(body().mass)

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: reset_noise_scale * uniform(-1, 1)

# Row 0 of a matrix is the world's, and no motor drives the torso's six degrees of freedom.
observations:
  positions: qpos[2:]  # all but where it is
  velocities: qvel
  body_inertias: cinert[1:]
  body_velocities: cvel[1:]
  motor_forces: qfrc_actuator[6:]
  contact_forces: cfrc_ext[1:]

rewards:
  forward: forward_reward_weight * rate(centre_of_mass)
  survive: healthy_reward * (not terminated)
  ctrl: -ctrl_cost_weight * sum(action ** 2)
  contact: -min(contact_cost_weight * sum(cfrc_ext ** 2), 10)

terminations:
  height: not 1 < qpos[2] < 2
