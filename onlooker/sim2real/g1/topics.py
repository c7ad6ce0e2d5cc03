"""The names that the G1 and our nodes use. Change one with a ROS remap."""

STATE, COMMAND = "/lowstate", "/lowcmd"
SWITCHER_REQUEST = "/api/motion_switcher/request"
SWITCHER_RESPONSE = "/api/motion_switcher/response"

MOTION, PLACED_MOTION = "/onlooker/motion", "/onlooker/placed_motion"
DRY_TARGETS = "/onlooker/dry_run/joint_targets"
SUPERVISION = "/onlooker/supervision"


def service(request: str) -> str:
    return f"/onlooker/{request}"
