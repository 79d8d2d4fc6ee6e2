# Hiwonder's SpiderPi Pro. The board and min_voltage are as in Hiwonder/SpiderPi-Pro and its manual.
# Hiwonder does not publish the Pro's kinematics: lengths, mounts, IDs, directions and offsets are
# the earlier SpiderPi's (IanSMoyes/SpiderPi), so measure yours. Estimates: the chassis, the masses,
# the limits, the servos' torque and speed, and the stance. The arm is not driven.
version: 1
name: spiderpi

chassis: {size: [0.26, 0.13, 0.06], mass: 1.5}
imu: {}

leg:
  coxa: {length: 0.0446, mass: 0.07, limits: [-0.9, 0.9]}
  femur: {length: 0.075, mass: 0.07, limits: [-1.4, 1.8]}
  tibia: {length: 0.1265, mass: 0.04, limits: [-1.1, 1.4]}
  foot_radius: 0.01

mounts:
  left_front: {x: 0.12, y: 0.0585, yaw: 0.7854}
  left_middle: {x: 0.0, y: 0.0915, yaw: 1.5708}
  left_rear: {x: -0.12, y: 0.0585, yaw: 2.3562}
  right_front: {x: 0.12, y: -0.0585, yaw: -0.7854}
  right_middle: {x: 0.0, y: -0.0915, yaw: -1.5708}
  right_rear: {x: -0.12, y: -0.0585, yaw: -2.3562}

servo: {torque: 2.0, speed: 5.0, step: 0.0042}
stance: {height: 0.12, reach: 0.12, stride: 0.07, lift: 0.03}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 30, max_roughness: 0.01, litter_share: 0.87, moss_share: 0.55}

bus:
  kind: hiwonder_rrc
  port: /dev/ttyAMA0
  baud: 1000000
  min_voltage: 10.0
  max_temperature: 70
  odometry_scale: 1.035  # from a straight walk in MuJoCo; measure yours
  imu_rpy: [0.0, 0.0, 0.0]  # not published; 'firewalker servo calibrate' measures it
  calibrated: false
  joints:
    left_front_coxa: {id: 7, direction: 1, offset: 0.0}
    left_front_femur: {id: 8, direction: -1, offset: 0.0}
    left_front_tibia: {id: 9, direction: 1, offset: -0.808}
    left_middle_coxa: {id: 4, direction: 1, offset: 0.0}
    left_middle_femur: {id: 5, direction: -1, offset: 0.0}
    left_middle_tibia: {id: 6, direction: 1, offset: -0.808}
    left_rear_coxa: {id: 1, direction: 1, offset: 0.0}
    left_rear_femur: {id: 2, direction: -1, offset: 0.0}
    left_rear_tibia: {id: 3, direction: 1, offset: -0.808}
    right_front_coxa: {id: 16, direction: 1, offset: 0.0}
    right_front_femur: {id: 17, direction: 1, offset: 0.0}
    right_front_tibia: {id: 18, direction: -1, offset: 0.808}
    right_middle_coxa: {id: 13, direction: 1, offset: 0.0}
    right_middle_femur: {id: 14, direction: 1, offset: 0.0}
    right_middle_tibia: {id: 15, direction: -1, offset: 0.808}
    right_rear_coxa: {id: 10, direction: 1, offset: 0.0}
    right_rear_femur: {id: 11, direction: 1, offset: 0.0}
    right_rear_tibia: {id: 12, direction: -1, offset: 0.808}
