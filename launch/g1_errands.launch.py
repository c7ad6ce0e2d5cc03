"""The G1 doing what it is told: generator, policy, supervisor and logger."""

from onlooker.sim2real.launching.launch_file import LaunchFile

LAUNCH = LaunchFile(
    __file__, ["deploy", "g1"], {"policy": "g1-errands", "dry_run": "false", "text": ""}
)
generate_launch_description = LAUNCH.describe
