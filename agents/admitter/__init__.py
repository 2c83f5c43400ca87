"""The walk-in admitter: at each slot, whom to admit and whom to see."""

DEFAULT = "threshold"
POLICIES = {
    "threshold": "agents.admitter.threshold:POLICY",
    "admit_all": "agents.admitter.threshold:ADMIT_ALL",
    "admit_nobody": "agents.admitter.threshold:ADMIT_NOBODY",
}
