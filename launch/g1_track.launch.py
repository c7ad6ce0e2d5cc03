"""A motion tracker on the G1: policy, supervisor and logger."""

from onlooker.sim2real.launching.launch_file import LaunchFile

LAUNCH = LaunchFile(
    __file__, ["deploy", "g1"], {"policy": "track", "dry_run": "false", "motions": ""}
)
generate_launch_description = LAUNCH.describe
