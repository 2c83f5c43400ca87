"""Intake's tables in the log's file."""
