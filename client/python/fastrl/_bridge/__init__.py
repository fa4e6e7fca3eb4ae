"""Gymnasium envs inside fastrl-actor and fastrl-client, behind the plug-in interface."""
