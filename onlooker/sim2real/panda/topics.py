"""The names that the Panda's drivers and our nodes use. Change one with a ROS remap."""

BASE_FRAME = "panda_link0"
CAMERA_FRAME = "camera_color_optical_frame"

JOINT_STATES = "/franka/joint_states"
ROBOT_STATE = "/franka_robot_state_broadcaster/robot_state"
FINGER_STATES = "/panda_gripper/joint_states"
GRASP_ACTION, MOVE_ACTION = "/panda_gripper/grasp", "/panda_gripper/move"
MULTIPANDA_TARGET = "/cartesian_impedance/pose_desired"
CRISP_TARGET = "/target_pose"
ERROR_RECOVERY = "/error_recovery_service_server/error_recovery"
COLOUR, ALIGNED_DEPTH = "/camera/camera/color", "/camera/camera/aligned_depth_to_color"

GOAL = "/onlooker/goal"
TARGET, GRASPING = "/onlooker/target", "/onlooker/grasping"
DRY_TARGET, DRY_GRASPING = "/onlooker/dry_run/target", "/onlooker/dry_run/grasping"
RECOVER = "/onlooker/recover"
