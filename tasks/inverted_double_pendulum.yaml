# InvertedDoublePendulum-v5: two poles, one on top of the other, on a cart.
version: 1
model: inverted_double_pendulum.xml
frame_skip: 5
max_episode_steps: 1000
fixed_pairs: true

constants:
  healthy_reward: 10
  reset_noise_scale: 0.1

define:
  poles: joint("hinge", "hinge2")
  tip: site("tip").pos

reset:
  qpos: qpos + uniform(-reset_noise_scale, reset_noise_scale)
  qvel: normal(0, reset_noise_scale)

observations:
  cart: joint("slider").pos
  sines: sin(poles.pos)
  cosines: cos(poles.pos)
  velocities: clip(qvel, -10, 10)
  rail_force: clip(qfrc_constraint[0], -10, 10)  # with which the rail's end stops the cart

rewards:
  survive: healthy_reward * (not terminated)
  distance: -(0.01 * tip.x ** 2 + (tip.z - 2) ** 2)  # a height of 2 is out of reach
  velocity: -dot([0.001, 0.005], poles.vel ** 2)

terminations:
  height: tip.z <= 1
