"""The referee: a larger model that reads a close call again."""
