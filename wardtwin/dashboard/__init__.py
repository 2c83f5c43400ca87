"""The huddle's page, and the read-only API behind it."""
