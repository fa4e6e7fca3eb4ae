"""Reinforcement learning at the CPU's limit."""
