"""Playing a course by trying actions on snapshots."""
