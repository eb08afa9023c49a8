"""Closed, walled tracks: their cross-sections, surface, walls and starting grid."""
