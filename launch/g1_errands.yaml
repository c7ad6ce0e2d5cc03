# Parameters of g1_errands, at their defaults. Those of g1_track.yaml hold here too.
generator:
  ros__parameters:
    colour_topic: /camera/camera/color/image_raw
    info_topic: /camera/camera/color/camera_info
    reliable: true  # false for a camera that publishes with best effort.
    picture_timeout: 0.5  # The oldest picture to plan from. A stamp may be a fifth of it ahead.
    plan_timeout: 30.0  # How long a plan can be confirmed.
    samples: 24  # How many motions to choose from.
    device: cpu  # Or cuda, for a vision-language generator.
robot:
  ros__parameters:
    operator: true  # If not, only the hoist is worked for you, in the first room.
    colour_topic: /camera/camera/color/image_raw
    info_topic: /camera/camera/color/camera_info
