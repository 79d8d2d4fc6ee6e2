# Hiwonder's JetHexa. Lengths, mounts, the lidar's place, IDs, directions, offsets and the IMU's axes
# are as in its own software (ArghyaChatterjee/jethexa_ros). Estimates: the chassis, each part's
# share of the mass, the limits, the servos' torque and speed, the stance and the voltages.
version: 1
name: jethexa

chassis: {size: [0.21, 0.12, 0.06], mass: 1.52}
lidar: {position: [0.0, 0.0, 0.12], yaw: 3.1416}  # the RPLIDAR A1; a YDLIDAR G4 is 0.11 m up
imu: {}

leg:
  coxa: {length: 0.045, mass: 0.07, limits: [-0.9, 0.9]}
  femur: {length: 0.077, mass: 0.07, limits: [-1.4, 1.8]}
  tibia: {length: 0.123, mass: 0.04, limits: [-1.1, 1.4]}
  foot_radius: 0.01

mounts:
  left_front: {x: 0.094, y: 0.051, yaw: 0.7854}
  left_middle: {x: 0.0, y: 0.074, yaw: 1.5708}
  left_rear: {x: -0.094, y: 0.051, yaw: 2.3562}
  right_front: {x: 0.094, y: -0.051, yaw: -0.7854}
  right_middle: {x: 0.0, y: -0.074, yaw: -1.5708}
  right_rear: {x: -0.094, y: -0.051, yaw: -2.3562}

servo: {torque: 3.0, speed: 5.0, step: 0.0042}
stance: {height: 0.12, reach: 0.125, stride: 0.07, lift: 0.03}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 29.1, max_roughness: 0.013, litter_share: 0.83, moss_share: 0.5}

# Hiwonder bus servos on three lithium cells, behind the JetHexa's expansion board.
# On a serial adapter, 'kind' is lx, and 'imu' and 'imu_rpy' go.
bus:
  kind: jethexa
  port: /dev/ttyTHS1
  baud: 115200
  min_voltage: 10.2
  max_temperature: 70
  odometry_scale: 1.03  # from a straight walk in MuJoCo; measure yours
  imu_rpy: [0.0, 0.0, 1.5708]
  calibrated: false
  joints:
    left_front_coxa: {id: 5, direction: -1, offset: 0.0}
    left_front_femur: {id: 3, direction: -1, offset: 0.0}
    left_front_tibia: {id: 1, direction: -1, offset: 0.087}
    left_middle_coxa: {id: 11, direction: -1, offset: 0.0}
    left_middle_femur: {id: 9, direction: -1, offset: 0.0}
    left_middle_tibia: {id: 7, direction: -1, offset: 0.087}
    left_rear_coxa: {id: 17, direction: -1, offset: 0.0}
    left_rear_femur: {id: 15, direction: -1, offset: 0.0}
    left_rear_tibia: {id: 13, direction: -1, offset: 0.087}
    right_front_coxa: {id: 6, direction: -1, offset: 0.0}
    right_front_femur: {id: 4, direction: 1, offset: 0.0}
    right_front_tibia: {id: 2, direction: 1, offset: -0.087}
    right_middle_coxa: {id: 12, direction: -1, offset: 0.0}
    right_middle_femur: {id: 10, direction: 1, offset: 0.0}
    right_middle_tibia: {id: 8, direction: 1, offset: -0.087}
    right_rear_coxa: {id: 18, direction: -1, offset: 0.0}
    right_rear_femur: {id: 16, direction: 1, offset: 0.0}
    right_rear_tibia: {id: 14, direction: 1, offset: -0.087}
