"""The walk-in admitter: at each slot, whom to admit and whom to see."""

DEFAULT = "hdqn"
POLICIES = {
    "hdqn": "agents.admitter.deciding:HDQN",
    "optimal": "agents.admitter.deciding:OPTIMAL",
    "threshold": "agents.admitter.threshold:POLICY",
    "admit_all": "agents.admitter.threshold:ADMIT_ALL",
    "admit_nobody": "agents.admitter.threshold:ADMIT_NOBODY",
}
