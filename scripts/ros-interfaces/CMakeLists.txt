# Builds one folder of definitions, named by PACKAGE, for rclpy. See ../ros-env.
cmake_minimum_required(VERSION 3.16)
project(${PACKAGE})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
foreach(dependency ${NEEDS})
  find_package(${dependency} REQUIRED)
endforeach()

# rclpy uses only the C bindings, and the C++ ones take most of the time to compile.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")

file(GLOB definitions RELATIVE ${CMAKE_SOURCE_DIR} msg/* srv/* action/*)
rosidl_generate_interfaces(${PACKAGE} ${definitions} DEPENDENCIES ${NEEDS})
ament_package()
