# Four settings of PPO with five seeds each, in a few seconds:
#
#     fastrl-client sweep examples/sweep.yaml --out runs/cartpole
#     fastrl-client compare runs/cartpole
name: cartpole
algo: ppo
env: CartPole-v1
steps: 20_480
n_envs: 4
n_steps: 128
n_epochs: 4

seeds: 5
grid:
  learning_rate: [3e-4, 3e-3]
  net_arch: [[16], [64, 64]]
