"""The G1 running an errand in a room: looking, planning, tracking, and being judged."""
