"""The G1's states, and the reasons that other nodes wait for."""

PASSIVE, RAMP, STAND, TRACK, DAMP = "passive", "ramp", "stand", "track", "damp"
BALANCING = (STAND, TRACK)
HOLDING, FINISHED = "holding the standing pose", "the motion has ended"
SEATED = "it has sat down, and holds that pose"
