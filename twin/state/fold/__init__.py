"""What each type of event does to the state. `State.apply` uses every module here."""
