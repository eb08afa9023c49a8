"""Splines, frames, capture and the grind laws."""
