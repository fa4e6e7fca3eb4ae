# Atari's usual preprocessing, with the settings of rl-baselines3-zoo 2.9.2 for it.

- algo: ppo
  settings:
    atari_wrapper: true
    frame_stack: 4
    policy: CnnPolicy
    steps: 10_000_000
    n_envs: 8
    n_steps: 128
    n_epochs: 4
    batch_size: 256
    learning_rate: lin_2.5e-4
    clip_range: lin_0.1
    ent_coef: 0.01

- algo: a2c
  settings:
    atari_wrapper: true
    frame_stack: 4
    policy: CnnPolicy
    steps: 10_000_000
    n_envs: 16
    ent_coef: 0.01
    vf_coef: 0.25

- algo: dqn
  settings:
    atari_wrapper: true
    frame_stack: 4
    policy: CnnPolicy
    steps: 10_000_000
    buffer_size: 100_000
    learning_starts: 100_000
    target_update_interval: 1000
    exploration_final_eps: 0.01
