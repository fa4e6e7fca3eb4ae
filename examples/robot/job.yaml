# Teaches the stool to walk. See docs/robot.md.
algo: ppo
env: walk.yaml
steps: 2_000_000
n_envs: 32
n_steps: 64
batch_size: 256
n_epochs: 8
learning_rate: lin_1e-3
gamma: 0.95
gae_lambda: 0.85
net_arch: [64, 64]
log_std_init: -1.2
normalize: true
eval_episodes: 20
