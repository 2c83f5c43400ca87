"""The nightly planner: how many patients to remove from each ward on the coming day."""

DEFAULT = "bed_count"
POLICIES = {
    "bed_count": "agents.planner.advice:POLICY",
    "paper": "agents.planner.paper.policy:POLICY",
    "threshold": "agents.planner.threshold:POLICY",
}
