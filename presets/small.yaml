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
