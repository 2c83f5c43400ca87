"""The three agents, and the small protocol that they share."""
