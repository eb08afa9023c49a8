"""What a course and the things on it look like, and where they are seen from."""
