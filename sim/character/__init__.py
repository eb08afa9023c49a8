"""How a body that is off a rail meets the ground, the walls and other racers."""
