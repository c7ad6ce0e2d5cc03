"""What every ROS 2 node shares. It uses only the rclpy calls that Humble has too."""
