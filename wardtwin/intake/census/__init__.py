"""The midnight census of a real hospital, and which days are complete."""
