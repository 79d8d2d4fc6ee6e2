# Builds the interface package named by -DPACKAGE from its folder here. The field layouts match
# those of ROS 2 Jazzy, whose own packages are not available as wheels.
cmake_minimum_required(VERSION 3.21)
project(${PACKAGE})

set(needs action_msgs builtin_interfaces geometry_msgs nav_msgs std_msgs)
if(PACKAGE STREQUAL nav2_msgs)
  list(APPEND needs geographic_msgs)
endif()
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

# Python needs only the C types, and the C++ ones would take most of the time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")

file(GLOB files RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PACKAGE} ${files} DEPENDENCIES ${needs} SKIP_GROUP_MEMBERSHIP_CHECK)
ament_package()
