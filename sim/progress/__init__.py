"""How far a body has come toward its goal. `interface.py` says what a kind of goal provides."""
