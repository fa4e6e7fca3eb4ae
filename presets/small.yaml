# Small networks, which learn the standard tasks in a fraction of the defaults' time.

- algo: td3
  envs: [Pendulum-v1]
  settings: &deterministic_pendulum
    steps: 20_000
    net_arch: [64, 64]
    batch_size: 128
    gamma: 0.98
    learning_starts: 1000
    noise_type: normal

- algo: ddpg
  envs: [Pendulum-v1]
  settings: *deterministic_pendulum

- algo: td3
  settings: &deterministic
    steps: 200_000
    net_arch: [64, 64]
    batch_size: 128
    learning_starts: 10_000
    noise_type: normal
    normalize: {norm_reward: false}

- algo: ddpg
  settings: *deterministic

- algo: sac
  envs: [Pendulum-v1]
  settings: &soft_pendulum
    steps: 20_000
    net_arch: [64, 64]
    batch_size: 128
    learning_rate: 1e-3

- algo: tqc
  envs: [Pendulum-v1]
  settings: *soft_pendulum

- algo: crossq
  envs: [Pendulum-v1]
  settings: *soft_pendulum

- algo: sac
  settings: &soft
    steps: 200_000
    net_arch: [64, 64]
    batch_size: 128
    learning_rate: 1e-3
    learning_starts: 10_000
    normalize: {norm_reward: false}

- algo: tqc
  settings: *soft

- algo: crossq
  settings:
    steps: 200_000
    net_arch: [64, 64]
    batch_size: 128
    learning_starts: 10_000

- algo: redq
  settings:
    steps: 30_000
    net_arch: [64, 64]
    batch_size: 64
    learning_starts: 5000

- algo: bc
  envs: [Pendulum-v1]
  settings:
    steps: 5000
    net_arch: [32, 32]
    batch_size: 64
    learning_rate: cos_3e-3

- algo: iql
  envs: [Pendulum-v1]
  settings:
    steps: 10_000
    net_arch: [32, 32]
    batch_size: 64
    learning_rate: cos_3e-3
    qf_learning_rate: 3e-3
    gamma: 0.95
    tau: 0.02

- algo: cql
  envs: [Pendulum-v1]
  settings:
    steps: 10_000
    net_arch: [32, 32]
    batch_size: 64
    learning_rate: 1e-3
    qf_learning_rate: 3e-3
    gamma: 0.95
    tau: 0.02
    min_q_weight: 1
    num_random: 2

- algo: bc
  settings:
    steps: 50_000
    net_arch: [64, 64]
    batch_size: 128
    learning_rate: cos_1e-3
    normalize: true

- algo: iql
  settings:
    steps: 50_000
    net_arch: [64, 64]
    batch_size: 128
    learning_rate: cos_1e-3
    qf_learning_rate: 1e-3
    normalize: {norm_reward: false}

- algo: cql
  settings:
    steps: 40_000
    net_arch: [64, 64]
    batch_size: 128
    learning_rate: cos_1e-3
    qf_learning_rate: 1e-3
    n_steps: 3
    num_random: 2
    normalize: {norm_reward: false}
