"""Results as terminal text, CSV and HTML reports."""
