"""The delay predictor: will a patient who joins the waitlist get a bed in time, and when?"""

DEFAULT = "class_average"
POLICIES = {"class_average": "agents.delay.baselines:CLASS_AVERAGE"}
