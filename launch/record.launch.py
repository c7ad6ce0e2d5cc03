"""Demonstrations from a camera's topics."""

from onlooker.sim2real.launching.launch_file import LaunchFile

LAUNCH = LaunchFile(__file__, ["record", "--ros"], {"task": "", "out": "demos"})
generate_launch_description = LAUNCH.describe
