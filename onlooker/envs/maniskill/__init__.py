"""ManiSkill's scenes as scene graphs. Its package is imported only when a scene is made."""
