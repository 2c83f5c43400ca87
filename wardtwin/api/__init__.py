"""The Python API, which the command line and the page also call."""
