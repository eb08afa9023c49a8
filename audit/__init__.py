"""The server's rules, applied to movement that was recorded elsewhere."""
