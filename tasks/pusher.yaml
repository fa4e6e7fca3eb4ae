# Pusher-v5: an arm of seven joints, and a cylinder to slide over a table to a fixed goal.
version: 1
model: pusher_v5.xml
frame_skip: 5
max_episode_steps: 100

constants:
  reward_dist_weight: 1
  reward_near_weight: 0.5
  reward_control_weight: 0.1

define:
  arm: joint("r_*")
  slides: joint("obj_slidey", "obj_slidex")  # they move the object from the goal
  hand: body("tips_arm").pos
  object: body("object").pos
  goal: body("goal").pos

reset:
  arm.vel: 0.005 * uniform(-1, 1)
  slides.pos:
    value: uniform([-0.3, -0.2], [0, 0.2])
    until: norm(slides.pos) > 0.17

observations:
  positions: arm.pos
  velocities: arm.vel
  hand: hand
  object: object
  goal: goal

rewards:
  distance: -reward_dist_weight * norm(object - goal)
  near: -reward_near_weight * norm(object - hand)
  ctrl: -reward_control_weight * sum(action ** 2)
