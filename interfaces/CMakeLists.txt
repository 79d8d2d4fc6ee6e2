# Builds the interface package named by -DPACKAGE from its folder here. The field layouts match
# those of ROS 2 Jazzy, whose own packages are not available as wheels.
cmake_minimum_required(VERSION 3.21)
project(${PACKAGE})

set(needs action_msgs builtin_interfaces geometry_msgs nav_msgs)
foreach(name ament_cmake rosidl_default_generators ${needs})
  find_package(${name} REQUIRED)
endforeach()

# The wheels name the Python headers of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target ${imported})
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

file(GLOB files RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg action/*.action)
rosidl_generate_interfaces(${PACKAGE} ${files} DEPENDENCIES ${needs} SKIP_GROUP_MEMBERSHIP_CHECK)
ament_package()
