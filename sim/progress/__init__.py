"""How far a body has come toward its goal."""
