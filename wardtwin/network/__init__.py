"""TCP ports, the HTTP server and its access rules."""
