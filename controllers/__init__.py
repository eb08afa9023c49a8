"""The ground, air and tilt laws and the server's rules, with their settings."""
