"""Raw sensors, which show an agent the course with nothing worked out."""
