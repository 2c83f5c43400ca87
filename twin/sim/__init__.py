"""The SimPy hospital."""
