"""The waitlist ward, compiled: the SimPy ward's outcomes without its events."""
