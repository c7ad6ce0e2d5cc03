"""Launches as plain data, and what starts and stops them. None of it imports rclpy."""
