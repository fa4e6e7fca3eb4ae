"""Whole fastrl jobs, timed beside Stable-Baselines3. Run it as ./dev bench."""
