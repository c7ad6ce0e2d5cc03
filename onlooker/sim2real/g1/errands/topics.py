"""The names that the generator node uses. Change one with a ROS remap."""

INSTRUCTION, PLAN, ROUTE = "/onlooker/instruction", "/onlooker/plan", "/onlooker/plan/route"
MAKE, CONFIRM, DISCARD = (f"{PLAN}/{request}" for request in ("make", "confirm", "discard"))
COLOUR, INFO = "/camera/camera/color/image_raw", "/camera/camera/color/camera_info"
FRAME = "plan"
"""The floor under the pelvis at the picture, with x ahead."""
