"""The hospital: its state as a fold of the log, and the simulator that moves it."""
