"""Calling agents and saved policies, which a race's opponents need."""
