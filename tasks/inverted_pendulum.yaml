# InvertedPendulum-v5: a pole on a cart, pushed with a continuous force.
version: 1
model: inverted_pendulum.xml
frame_skip: 2
max_episode_steps: 1000
fixed_pairs: true

constants:
  reset_noise_scale: 0.01

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: reset_noise_scale * uniform(-1, 1)

observations:
  positions: qpos
  velocities: qvel

rewards:
  survive: not terminated

terminations:
  tilt: abs(joint("hinge").pos) > 0.2
