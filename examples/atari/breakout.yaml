# PPO on Breakout with the zoo's settings, scored on the way. It needs `pip install ale-py`.
algo: ppo
env: gym:ALE/Breakout-v5
preset: atari
eval_every: 500_000
# As in the zoo's results. Leave it out for the sticky actions of -v5.
atari_wrapper.action_repeat_probability: 0
