"""A taught policy on the Panda: perception, monitor, policy, supervisor and logger."""

from onlooker.sim2real.launching.launch_file import LaunchFile

LAUNCH = LaunchFile(__file__, ["deploy", "panda"], {"policy": "drawer", "dry_run": "false"})
generate_launch_description = LAUNCH.describe
