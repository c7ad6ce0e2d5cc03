"""The way back from hardware: a bag's commands, run again in the simulator that training uses."""
