# The tuned settings of rl-baselines3-zoo 2.9.2, less those that are Stable-Baselines3's defaults.

- algo: dqn
  envs: [CartPole-v1]
  settings:
    steps: 50_000
    net_arch: [256, 256]
    learning_rate: 2.3e-3
    batch_size: 64
    buffer_size: 100_000
    learning_starts: 1000
    train_freq: 256
    gradient_steps: 128
    target_update_interval: 10
    exploration_fraction: 0.16
    exploration_final_eps: 0.04

- algo: dqn
  envs: [MountainCar-v0]
  settings:
    steps: 120_000
    net_arch: [256, 256]
    learning_rate: 4e-3
    gamma: 0.98
    batch_size: 128
    buffer_size: 10_000
    learning_starts: 1000
    train_freq: 16
    gradient_steps: 8
    target_update_interval: 600
    exploration_fraction: 0.2
    exploration_final_eps: 0.07
    # Act with the newest weights, as the zoo does. The updates take nearly all the time, so it costs little.
    chunk_steps: 16
    policy_lag: 0

- algo: dqn
  envs: [Acrobot-v1]
  settings:
    steps: 100_000
    net_arch: [256, 256]
    learning_rate: 6.3e-4
    batch_size: 128
    buffer_size: 50_000
    learning_starts: 0
    gradient_steps: -1
    target_update_interval: 250
    exploration_fraction: 0.12
    exploration_final_eps: 0.1

- algo: td3
  envs: [Pendulum-v1]
  settings: &deterministic_pendulum
    steps: 20_000
    gamma: 0.98
    buffer_size: 200_000
    learning_starts: 10_000
    noise_type: normal
    noise_std: 0.1

- algo: ddpg
  envs: [Pendulum-v1]
  settings: *deterministic_pendulum

- algo: td3
  envs: [MountainCarContinuous-v0]
  settings: &deterministic_mountain_car
    steps: 300_000
    noise_type: ornstein-uhlenbeck
    noise_std: 0.5

- algo: ddpg
  envs: [MountainCarContinuous-v0]
  settings: *deterministic_mountain_car

# a2c.yml
- algo: a2c
  envs: [CartPole-v1]
  settings:
    steps: 500_000
    n_envs: 8

- algo: a2c
  envs: [Acrobot-v1]
  settings:
    steps: 500_000
    n_envs: 16
    normalize: true

- algo: a2c
  envs: [MountainCar-v0]
  settings:
    steps: 1_000_000
    n_envs: 16
    normalize: true

- algo: a2c
  envs: [Pendulum-v1]
  settings:
    steps: 1_000_000
    n_envs: 8
    n_steps: 8
    learning_rate: lin_7e-4
    gamma: 0.9
    gae_lambda: 0.9
    vf_coef: 0.4
    normalize: true
    use_sde: true
    log_std_init: -2
    ortho_init: false

- algo: a2c
  envs: [MountainCarContinuous-v0]
  settings:
    steps: 100_000
    n_envs: 4
    n_steps: 100
    normalize: true
    use_sde: true
    sde_sample_freq: 16
    ortho_init: false

# The zoo's entries for these are for -v4.
- algo: a2c
  envs: [Ant-v5, HalfCheetah-v5, Hopper-v5, Walker2d-v5]
  settings: &a2c_mujoco
    steps: 1_000_000
    normalize: true

- algo: a2c
  envs: [Humanoid-v5]
  settings:
    <<: *a2c_mujoco
    steps: 2_000_000

- algo: a2c
  envs: [Swimmer-v5]
  settings:
    <<: *a2c_mujoco
    gamma: 0.9999
