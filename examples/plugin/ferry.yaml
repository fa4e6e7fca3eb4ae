algo: ppo
env: plugin:libferry.so
env_kwargs: {current: 0.4}
steps: 100_000
n_envs: 8
n_steps: 256
batch_size: 256
learning_rate: 1e-3
