<?xml version="1.0"?>
<package format="3">
  <name>onlooker</name>
  <version>0.1.0</version>
  <description>Runs Onlooker's policies on a Franka Panda or a Unitree G1</description>
  <maintainer email="maintainers@onlooker.invalid">The Onlooker authors</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries are in requirements-robot.txt. franka_msgs, or unitree_hg and
       unitree_api, come with the robot's driver. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_parser</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
