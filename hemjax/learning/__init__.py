"""Rollouts, training, evaluation, policy files and checkpoints."""
