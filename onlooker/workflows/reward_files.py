"""The files that a learned reward leaves in a run folder."""

REWARD_WEIGHTS = "reward.safetensors"
REWARD_ONNX = "reward.onnx"
REWARD_JSON = "reward.json"
"""Written last: a run that has it has the other two."""
FORMAT_VERSION = 1
