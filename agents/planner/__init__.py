"""The nightly planner: how many patients to remove from each ward on the coming day."""

DEFAULT = "threshold"
POLICIES = {"threshold": "agents.planner.threshold:POLICY"}
