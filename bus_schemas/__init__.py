"""The contract of the bus: messages, topics and the site file."""
