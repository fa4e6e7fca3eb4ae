# Reacher-v5: a planar arm of two links, and a target somewhere within its reach.
version: 1
model: reacher.xml
frame_skip: 2
max_episode_steps: 50
fixed_pairs: true

constants:
  reward_dist_weight: 1
  reward_control_weight: 1

define:
  arm: joint("joint0", "joint1")
  target: joint("target_x", "target_y")
  miss: body("fingertip").pos - body("target").pos

reset:
  qpos: qpos + uniform(-0.1, 0.1)
  qvel: 0.005 * uniform(-1, 1)
  target.pos:
    value: uniform(-0.2, 0.2)
    until: norm(target.pos) < 0.2
  target.vel: 0

observations:
  cosines: cos(arm.pos)
  sines: sin(arm.pos)
  target: target.pos
  velocities: arm.vel
  miss: miss.xy

rewards:
  distance: -reward_dist_weight * norm(miss)
  ctrl: -reward_control_weight * sum(action ** 2)
