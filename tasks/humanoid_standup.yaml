# HumanoidStandup-v5: the humanoid, starting on its back.
version: 1
model: humanoidstandup.xml
frame_skip: 5
max_episode_steps: 1000

constants:
  ctrl_cost_weight: 0.1
  impact_cost_weight: 5.0e-7
  reset_noise_scale: 0.01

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
  height: qpos[2] / timestep  # the height itself, not its change
  ctrl: -ctrl_cost_weight * sum(action ** 2)
  impact: -min(impact_cost_weight * sum(cfrc_ext ** 2), 10)
  survive: 1
