"""Real data on its way into the log. Mess and identifiers stop here."""
