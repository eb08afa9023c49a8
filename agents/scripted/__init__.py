"""Drivers that follow rules."""
