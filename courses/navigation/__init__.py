"""One coarse graph of a level, with the time to a goal from each place.

It is rough and hopeful. It guides a search, and says nothing for sure about what can be played.
"""
