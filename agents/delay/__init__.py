"""The delay predictor: will a patient who joins the waitlist get a bed in time, and when?"""

DEFAULT = "rollouts"
BASELINES = ("class_average", "last_to_enter", "head_of_line", "queue_length")
POLICIES = {
    "rollouts": "agents.delay.rollouts:POLICY",
    "learned": "agents.delay.learned:POLICY",
    "paper": "agents.delay.paper.policy:POLICY",
    **{name: f"agents.delay.baselines:{name.upper()}" for name in BASELINES},
}
