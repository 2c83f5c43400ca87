"""The delay predictor: will a patient who joins the waitlist get a bed in time, and when?"""

DEFAULT = "rollouts"
POLICIES = {
    "rollouts": "agents.delay.rollouts:POLICY",
    "class_average": "agents.delay.baselines:CLASS_AVERAGE",
}
