"""Each subject's events, worked out from all the facts about it."""
