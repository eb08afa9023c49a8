"""Random levels for Parkour, laid out for the settings that they are played under."""
