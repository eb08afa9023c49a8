"""The figure that is drawn in place of the sphere."""
