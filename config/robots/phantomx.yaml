# Trossen's PhantomX. Lengths, mounts, IDs, directions and offsets are as in KevinOchs/hexapod_ros,
# whose femur is 1 mm shorter. Estimates: the chassis, each part's share of the mass, the limits,
# the lidar and the stance.
version: 1
name: phantomx

chassis: {size: [0.26, 0.13, 0.05], mass: 1.02}
lidar: {position: [0.0, 0.0, 0.12]}

leg:
  coxa: {length: 0.052, mass: 0.07, limits: [-0.9, 0.9]}
  femur: {length: 0.066, mass: 0.07, limits: [-1.5, 1.8]}
  tibia: {length: 0.133, mass: 0.04, limits: [-1.1, 1.4]}
  foot_radius: 0.01

mounts:
  left_front: {x: 0.12, y: 0.06, yaw: 0.7854}
  left_middle: {x: 0.0, y: 0.10, yaw: 1.5708}
  left_rear: {x: -0.12, y: 0.06, yaw: 2.3562}
  right_front: {x: 0.12, y: -0.06, yaw: -0.7854}
  right_middle: {x: 0.0, y: -0.10, yaw: -1.5708}
  right_rear: {x: -0.12, y: -0.06, yaw: -2.3562}

servo: {torque: 1.5, speed: 6.1, step: 0.0051}  # a Dynamixel AX-12A at 12 V
stance: {height: 0.135, reach: 0.12, stride: 0.075, lift: 0.035}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 26.2, max_roughness: 0.014, litter_share: 0.81, moss_share: 0.52}

# Dynamixel AX servos on three lithium cells.
# The offsets are the brackets' bends. That source has left_front_coxa renumbered from 1 to 19.
bus:
  kind: dynamixel1
  port: /dev/ttyUSB0
  baud: 1000000
  min_voltage: 10.2
  max_temperature: 65
  odometry_scale: 1.045  # from a straight walk in MuJoCo; measure yours
  calibrated: false
  joints:
    left_front_coxa: {id: 1, direction: 1, offset: 0.0}
    left_front_femur: {id: 3, direction: -1, offset: -0.244}
    left_front_tibia: {id: 5, direction: -1, offset: 0.838}
    left_middle_coxa: {id: 13, direction: 1, offset: 0.0}
    left_middle_femur: {id: 15, direction: -1, offset: -0.244}
    left_middle_tibia: {id: 17, direction: -1, offset: 0.838}
    left_rear_coxa: {id: 7, direction: 1, offset: 0.0}
    left_rear_femur: {id: 9, direction: -1, offset: -0.244}
    left_rear_tibia: {id: 11, direction: -1, offset: 0.838}
    right_front_coxa: {id: 2, direction: 1, offset: 0.0}
    right_front_femur: {id: 4, direction: 1, offset: 0.244}
    right_front_tibia: {id: 6, direction: 1, offset: -0.838}
    right_middle_coxa: {id: 14, direction: 1, offset: 0.0}
    right_middle_femur: {id: 16, direction: 1, offset: 0.244}
    right_middle_tibia: {id: 18, direction: 1, offset: -0.838}
    right_rear_coxa: {id: 8, direction: 1, offset: 0.0}
    right_rear_femur: {id: 10, direction: 1, offset: 0.244}
    right_rear_tibia: {id: 12, direction: 1, offset: -0.838}
