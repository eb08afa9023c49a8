"""What `gym.make`, `reset` and `step` take, checked."""
