"""Training, evaluation, scripted drivers, optimal laps and the shipped policies."""
