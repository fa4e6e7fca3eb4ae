# The stool follows a commanded velocity: forward, sideways and turning.
version: 1
model: scene.xml
frame_skip: 4 # 25 actions a second
max_episode_steps: 300

constants:
  top_speed: [0.7, 0.4] # forward and sideways, in m/s
  top_turn: 1.5 # rad/s
  strides_per_second: 3

define:
  seat: body("seat")
  motors: actuator()
  reach: [0.4, 0.4, 0.04] # of a leg's swing, sway and lift
  phase: 2 * pi * strides_per_second * time
  trot: 0.02 * sin(phase) * [1, -1, -1, 1] # the lifts of a gait in which diagonal legs step together
  velocity_error: norm(seat.local_lin_vel.xy - velocity)
  turn_error: abs(seat.local_ang_vel.z - turn)

action:
  type: position
  scale: [reach, reach, reach, reach]

commands:
  velocity:
    value: uniform(-top_speed, top_speed)
    every: 4
  turn:
    value: uniform(-top_turn, top_turn)
    every: 4

randomize:
  seat.mass: seat.mass * uniform(0.8, 1.3)
  geom().friction: uniform(0.6, 1.2, 1)
  motors.kp: motors.kp * uniform(0.85, 1.15)
  motors.kv: motors.kv * uniform(0.85, 1.15)

reset:
  joint("*_swing", "*_sway").pos: uniform(-0.1, 0.1)

events:
  push:
    every: uniform(3, 6)
    set:
      qvel[:2]: qvel[:2] + uniform(-0.3, 0.3)

# What a real stool could sense, with noise.
observations:
  gravity: seat.projected_gravity + normal(0, 0.02)
  spin: seat.local_ang_vel + normal(0, 0.05)
  joint_pos: motors.pos + normal(0, 0.002)
  joint_vel: motors.vel + normal(0, 0.02)
  last_action: action
  clock: [sin(phase), cos(phase)]
  velocity_command: velocity
  turn_command: turn

critic_observations:
  velocity: seat.local_lin_vel
  height: seat.pos.z
  mass: seat.mass
  friction: geom("floor").friction

rewards:
  velocity: 1 - 2 * velocity_error
  turn: 1 - 0.5 * turn_error
  gait: -1000 * mean((joint("*_lift").pos - trot) ** 2)
  level: -6 * sum(seat.projected_gravity.xy ** 2)
  smoothness: -0.02 * mean((action - previous(action)) ** 2)
  fall: -10 * terminated

terminations:
  tipped: seat.projected_gravity.z > -0.7
  sunk: seat.pos.z < 0.12

info:
  velocity_error: velocity_error
  turn_error: turn_error
