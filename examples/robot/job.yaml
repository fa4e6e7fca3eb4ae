# Teaches the stool to walk. See docs/robot.md.
algo: ppo
env: walk.yaml
steps: 1_200_000
n_envs: 32
n_steps: 64
batch_size: 256
n_epochs: 8
learning_rate: lin_1e-3
gamma: 0.9 # a stride is only eight steps
gae_lambda: 0.9
net_arch: [64, 64]
log_std_init: -1.2
normalize: true
eval_episodes: 20
