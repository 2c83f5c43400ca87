"""Long-running processes: the twin, the agents, the page and the HL7 listener."""
