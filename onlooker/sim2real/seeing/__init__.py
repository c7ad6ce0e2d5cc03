"""The Panda's seeing side: perception nodes, the reward's monitor, and hand-eye calibration."""
