# Parameters of record, at their defaults. With a task, add `perception` as in panda_task.yaml.
recorder:
  ros__parameters:
    colour_topic: /camera/camera/color/image_raw
    info_topic: /camera/camera/color/camera_info
    depth_topic: /camera/camera/aligned_depth_to_color/image_raw  # "" records no depth.
    depth_unit: auto  # Or m or mm.
    reliable: true  # false for a camera that publishes with best effort.
