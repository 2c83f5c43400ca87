"""The bed planner: what each general ward should do in the rest of the day."""

DEFAULT = "bed_count"
POLICIES = {
    "bed_count": "agents.planner.advice:POLICY",
    "paper": "agents.planner.paper.policy:POLICY",
    "threshold": "agents.planner.threshold:POLICY",
}
