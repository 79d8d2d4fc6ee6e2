# Controllers for a hexapod whose servos ros2_control drives; see docs/hardware.md.
controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    forward_position_controller:
      type: forward_command_controller/ForwardCommandController

forward_position_controller:
  ros__parameters:
    interface_name: position
    joints:  # in the order of joint_commands
      - left_front_coxa_joint
      - left_front_femur_joint
      - left_front_tibia_joint
      - left_middle_coxa_joint
      - left_middle_femur_joint
      - left_middle_tibia_joint
      - left_rear_coxa_joint
      - left_rear_femur_joint
      - left_rear_tibia_joint
      - right_front_coxa_joint
      - right_front_femur_joint
      - right_front_tibia_joint
      - right_middle_coxa_joint
      - right_middle_femur_joint
      - right_middle_tibia_joint
      - right_rear_coxa_joint
      - right_rear_femur_joint
      - right_rear_tibia_joint
