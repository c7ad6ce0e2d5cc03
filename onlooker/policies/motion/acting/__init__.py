"""A scripted person of the robot's size, who acts out errands for the generator to learn."""
