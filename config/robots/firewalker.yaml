# Our fire-fighting hexapod. Metres, kilograms and radians; x forward, y left, z up.
version: 1
name: firewalker

chassis: {size: [0.20, 0.14, 0.06], mass: 1.1}
tank: {litres: 0.6}
lidar: {position: [0.0, 0.0, 0.135]}
depth: {position: [0.10, 0.0, 0.10]}  # remove this line if the robot has no depth sensor
imu: {}  # a BNO055; remove this line if the robot has no IMU

leg:
  coxa: {length: 0.03, mass: 0.09, limits: [-0.9, 0.9]}
  femur: {length: 0.10, mass: 0.09, limits: [-1.3, 1.8]}
  tibia: {length: 0.15, mass: 0.05, limits: [-1.15, 1.4]}
  foot_radius: 0.012

# On a circle, so that each tripod is equilateral: the widest support for the footprint.
mounts:
  left_front: {x: 0.078, y: 0.045, yaw: 0.5236}
  left_middle: {x: 0.0, y: 0.09, yaw: 1.5708}
  left_rear: {x: -0.078, y: 0.045, yaw: 2.618}
  right_front: {x: 0.078, y: -0.045, yaw: -0.5236}
  right_middle: {x: 0.0, y: -0.09, yaw: -1.5708}
  right_rear: {x: -0.078, y: -0.045, yaw: -2.618}

servo: {torque: 3.0, speed: 8.0}  # a Dynamixel XM430-W210 at 12 V
stance: {height: 0.13, reach: 0.135, stride: 0.10, lift: 0.05}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 22.7, max_roughness: 0.022, litter_share: 0.8, moss_share: 0.56}
  learned: {max_slope: 21.9, max_roughness: 0.049, litter_share: 0.74, moss_share: 0.41}

# Dynamixel X servos on three lithium cells.
# The IDs, directions and offsets are a first guess: see docs/hardware.md.
bus:
  kind: dynamixel2
  port: /dev/ttyUSB0
  baud: 1000000
  min_voltage: 10.2
  max_temperature: 70
  odometry_scale: 1.0  # measure yours
  calibrated: false
  joints:
    left_front_coxa: {id: 1, direction: 1, offset: 0.0}
    left_front_femur: {id: 2, direction: 1, offset: -0.25}
    left_front_tibia: {id: 3, direction: -1, offset: 0.1}
    left_middle_coxa: {id: 4, direction: 1, offset: 0.0}
    left_middle_femur: {id: 5, direction: 1, offset: -0.25}
    left_middle_tibia: {id: 6, direction: -1, offset: 0.1}
    left_rear_coxa: {id: 7, direction: 1, offset: 0.0}
    left_rear_femur: {id: 8, direction: 1, offset: -0.25}
    left_rear_tibia: {id: 9, direction: -1, offset: 0.1}
    right_front_coxa: {id: 10, direction: 1, offset: 0.0}
    right_front_femur: {id: 11, direction: -1, offset: 0.25}
    right_front_tibia: {id: 12, direction: 1, offset: -0.1}
    right_middle_coxa: {id: 13, direction: 1, offset: 0.0}
    right_middle_femur: {id: 14, direction: -1, offset: 0.25}
    right_middle_tibia: {id: 15, direction: 1, offset: -0.1}
    right_rear_coxa: {id: 16, direction: 1, offset: 0.0}
    right_rear_femur: {id: 17, direction: -1, offset: 0.25}
    right_rear_tibia: {id: 18, direction: 1, offset: -0.1}
