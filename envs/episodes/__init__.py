"""Running episodes of a task. The single, vector and PettingZoo envs are faces of this."""
