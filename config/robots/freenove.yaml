# Freenove's Big Hexapod Robot Kit for the Raspberry Pi. Lengths, mounts, channels, directions, pulses
# and min_voltage are as in Freenove's own software. Estimates: the chassis, the masses, the limits,
# the servos' torque and speed, and the stance. The head is not driven.
version: 1
name: freenove

chassis: {size: [0.18, 0.13, 0.05], mass: 0.6}
imu: {}

leg:
  coxa: {length: 0.033, mass: 0.06, limits: [-0.9, 0.9]}
  femur: {length: 0.09, mass: 0.06, limits: [-1.1, 1.45]}
  tibia: {length: 0.11, mass: 0.03, limits: [-1.2, 1.3]}
  foot_radius: 0.008

mounts:
  left_front: {x: 0.076, y: 0.0553, yaw: 0.6283}
  left_middle: {x: 0.0, y: 0.085, yaw: 1.5708}
  left_rear: {x: -0.076, y: 0.0553, yaw: 2.5133}
  right_front: {x: 0.076, y: -0.0553, yaw: -0.6283}
  right_middle: {x: 0.0, y: -0.085, yaw: -1.5708}
  right_rear: {x: -0.076, y: -0.0553, yaw: -2.5133}

servo: {torque: 1.2, speed: 5.5, step: 0.0077}
stance: {height: 0.09, reach: 0.125, stride: 0.06, lift: 0.03}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 29.1, max_roughness: 0.013, litter_share: 0.83, moss_share: 0.47}

# With the boards in this order, an ID is the channel's number in Freenove's software.
bus:
  kind: freenove
  baud: 100000
  pwm: {boards: [0x41, 0x40], pulse: [500, 2500], travel: 3.1416}
  min_voltage: 6.0  # of the weaker of its two batteries
  odometry_scale: 1.02  # from a straight walk in MuJoCo; measure yours
  imu_rpy: [0.0, 0.0, 0.0]  # not published; 'firewalker servo calibrate' measures it
  calibrated: false
  joints:
    left_front_coxa: {id: 16, direction: -1, offset: 0.0}
    left_front_femur: {id: 17, direction: -1, offset: 0.0}
    left_front_tibia: {id: 18, direction: 1, offset: 0.0}
    left_middle_coxa: {id: 19, direction: -1, offset: 0.0}
    left_middle_femur: {id: 20, direction: -1, offset: 0.0}
    left_middle_tibia: {id: 21, direction: 1, offset: 0.0}
    left_rear_coxa: {id: 22, direction: -1, offset: 0.0}
    left_rear_femur: {id: 23, direction: -1, offset: 0.0}
    left_rear_tibia: {id: 27, direction: 1, offset: 0.0}
    right_front_coxa: {id: 15, direction: -1, offset: 0.0}
    right_front_femur: {id: 14, direction: 1, offset: 0.0}
    right_front_tibia: {id: 13, direction: -1, offset: 0.0}
    right_middle_coxa: {id: 12, direction: -1, offset: 0.0}
    right_middle_femur: {id: 11, direction: 1, offset: 0.0}
    right_middle_tibia: {id: 10, direction: -1, offset: 0.0}
    right_rear_coxa: {id: 9, direction: -1, offset: 0.0}
    right_rear_femur: {id: 8, direction: 1, offset: 0.0}
    right_rear_tibia: {id: 31, direction: -1, offset: 0.0}
