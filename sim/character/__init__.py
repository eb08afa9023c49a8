"""How a body that is off a rail meets the ground, the walls and other racers.

A tick calls `move.move` before Bullet's step, and `ground_state.update_ground_state` after it.
Begin at `_move_among` in `move.py`, which names the steps.
"""
