"""The Python API, which the command line and the page also call.

Each question has a module with three things: the function that answers it, one that turns the
answer into `Rows`, and the method of `Hospital`, which returns those rows as a DataFrame.
"""
