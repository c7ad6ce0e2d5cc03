"""A mug policy on the Panda: perception, policy, supervisor and logger."""

from onlooker.sim2real.launching.launch_file import LaunchFile

LAUNCH = LaunchFile(
    __file__, ["deploy", "panda"], {"policy": "mug", "dry_run": "false", "mugs": ""}
)
generate_launch_description = LAUNCH.describe
