"""Frames and videos, made with no display."""
