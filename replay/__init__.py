"""The event log, its sequencer, and the runner that drives a twin."""
