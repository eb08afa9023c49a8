"""The PyBullet window."""
