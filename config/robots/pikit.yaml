# A Raspberry Pi kit with hobby servos. The link lengths are a Lynxmotion Phoenix's; all else is
# an estimate, so measure your own before driving servos.
version: 1
name: pikit

chassis: {size: [0.19, 0.11, 0.05], mass: 0.75}

leg:
  coxa: {length: 0.029, mass: 0.06, limits: [-0.9, 0.9]}
  femur: {length: 0.076, mass: 0.06, limits: [-1.1, 1.7]}
  tibia: {length: 0.106, mass: 0.03, limits: [-1.1, 1.3]}
  foot_radius: 0.008

mounts:
  left_front: {x: 0.082, y: 0.043, yaw: 0.7854}
  left_middle: {x: 0.0, y: 0.063, yaw: 1.5708}
  left_rear: {x: -0.082, y: 0.043, yaw: 2.3562}
  right_front: {x: 0.082, y: -0.043, yaw: -0.7854}
  right_middle: {x: 0.0, y: -0.063, yaw: -1.5708}
  right_rear: {x: -0.082, y: -0.043, yaw: -2.3562}

servo: {torque: 1.1, speed: 5.5, step: 0.0077}
stance: {height: 0.095, reach: 0.105, stride: 0.06, lift: 0.03}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 29.1, max_roughness: 0.012, litter_share: 0.83, moss_share: 0.5}

# Two PCA9685 boards: the left legs on the first, the right legs on the second.
# The IDs, directions and offsets are a first guess: see docs/hardware.md.
bus:
  kind: pca9685
  baud: 100000
  pwm: {boards: [0x40, 0x41], pulse: [500, 2500], travel: 3.1416}
  odometry_scale: 1.04  # from a straight walk in MuJoCo; measure yours
  calibrated: false
  joints:
    left_front_coxa: {id: 0, direction: 1, offset: 0.0}
    left_front_femur: {id: 1, direction: 1, offset: -0.3}
    left_front_tibia: {id: 2, direction: -1, offset: 0.1}
    left_middle_coxa: {id: 3, direction: 1, offset: 0.0}
    left_middle_femur: {id: 4, direction: 1, offset: -0.3}
    left_middle_tibia: {id: 5, direction: -1, offset: 0.1}
    left_rear_coxa: {id: 6, direction: 1, offset: 0.0}
    left_rear_femur: {id: 7, direction: 1, offset: -0.3}
    left_rear_tibia: {id: 8, direction: -1, offset: 0.1}
    right_front_coxa: {id: 16, direction: 1, offset: 0.0}
    right_front_femur: {id: 17, direction: -1, offset: 0.3}
    right_front_tibia: {id: 18, direction: 1, offset: -0.1}
    right_middle_coxa: {id: 19, direction: 1, offset: 0.0}
    right_middle_femur: {id: 20, direction: -1, offset: 0.3}
    right_middle_tibia: {id: 21, direction: 1, offset: -0.1}
    right_rear_coxa: {id: 22, direction: 1, offset: 0.0}
    right_rear_femur: {id: 23, direction: -1, offset: 0.3}
    right_rear_tibia: {id: 24, direction: 1, offset: -0.1}
