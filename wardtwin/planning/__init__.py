"""The planner's work as people read it: at a terminal, and as reports with charts."""
