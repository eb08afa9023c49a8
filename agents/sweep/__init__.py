"""Sweeps: a grid of settings, each trained from several seeds, as Ray Tune trials."""
