# Parameters of panda_task, at their defaults. Speeds and the workspace are in the rig file.
supervisor:
  ros__parameters:
    controller: multipanda  # Or crisp.
    command_rate_hz: 50.0
    linear_acceleration: 12.0
    linear_jerk: 1200.0
    angular_acceleration: 24.0
    angular_jerk: 2400.0
    joint_speed_share: 0.7  # Of each joint's top speed.
    joint_margin: 0.05  # How near to the end of its range a target may take a joint.
    joints_timeout: 0.1
    driver_timeout: 0.5  # For the gripper's state and the arm's mode.
    camera_timeout: 0.5
    blind_timeout: 2.0  # For images that show nothing that the policy needs.
    policy_timeout: 0.3
    gripper_timeout: 4.0
    blocked_timeout: 3.0
perception:
  ros__parameters:
    colour_topic: /camera/camera/color/image_raw
    depth_topic: /camera/camera/aligned_depth_to_color/image_raw
    info_topic: /camera/camera/aligned_depth_to_color/camera_info
    depth_unit: ""  # m or mm. Without one, integers are millimetres and floats are metres.
    reliable: true  # false for a camera that publishes with best effort.
    objects: ""  # An objects file, in place of the task's.
logger:
  ros__parameters:
    image_period: 0.0  # Seconds between the images that the bag keeps. With 0 it keeps none.
