# Parameters of g1_track, at their defaults. docs/deploying-g1.md explains the states.
policy:
  ros__parameters:
    machine: 5  # The mode_machine to accept. Trackers are trained for the motors of 5.
    release: true  # Whether arming releases the built-in controller. If not, press L2+R2 first.
    check_load: true  # Arm only while the robot hangs, and stand only once its feet carry it.
    # workspace_radius: 5.0  # Metres from where it first stood. The simulated floor gives 30.
    pace: 1.0  # A factor on the limits of the targets' speed, acceleration and jerk.
    ramp_seconds: 2.0
    state_timeout: 0.1  # With no usable state for half of this it stands, and then it damps.
    heartbeat_timeout: 0.05  # Keep it equal to the supervisor's.
    odometry_topic: ""  # nav_msgs/Odometry of the pelvis. Without it: legs and IMU alone.
    odometry_timeout: 0.3
    parting_seconds: 3.0  # How long it stands after Ctrl-C or SIGTERM, at most.
supervisor:
  ros__parameters:
    heartbeat_timeout: 0.05  # It takes over when the policy node has been silent for this long.
    pace: 1.0
    state_timeout: 0.1
    parting_seconds: 3.0
robot:
  ros__parameters:
    operator: true  # If not, only the hoist is worked for you.
    vary: true  # Each episode draws masses and friction, and without a rig gains and latency.
    true_rig: ""  # A rig file that only the simulated robot reads.
    state_rate_hz: 50  # Or 100, 200, or a real G1's 500.
    odometry_topic: ""  # Where to publish simulated motion capture.
