# What ./dev demo trains: SAC with small networks, which learn this task in far less time than the defaults.
algo: sac
env: HalfCheetah-v5
steps: 80_000
net_arch: [64, 64]
batch_size: 128
learning_rate: 1e-3
# Without these two, some seeds settle on a poor gait with a return near 1,500.
learning_starts: 10_000
normalize.norm_obs: true
