# Make Your Pet's printed hexapod. Lengths, mounts, channels, horn angles, switches and voltages are
# as in chica-config-2040.txt of MakeYourPet/hexapod. The directions are not published there, and
# come from a public port of its app. Estimates: the chassis, the masses, the limits, the servos'
# speed and the stance. It has no IMU: its own app uses the phone's.
version: 1
name: makeyourpet

chassis: {size: [0.19, 0.13, 0.06], mass: 1.0}

leg:
  coxa: {length: 0.043, mass: 0.09, limits: [-0.9, 0.9]}
  femur: {length: 0.08, mass: 0.09, limits: [-0.8, 1.9]}
  tibia: {length: 0.134, mass: 0.05, limits: [-1.15, 1.05]}
  foot_radius: 0.008

mounts:
  left_front: {x: 0.0835, y: 0.063, yaw: 0.7854}
  left_middle: {x: 0.0, y: 0.0815, yaw: 1.5708}
  left_rear: {x: -0.0835, y: 0.063, yaw: 2.3562}
  right_front: {x: 0.0835, y: -0.063, yaw: -0.7854}
  right_middle: {x: 0.0, y: -0.0815, yaw: -1.5708}
  right_rear: {x: -0.0835, y: -0.063, yaw: -2.3562}

servo: {torque: 3.4, speed: 6.0, step: 0.0016}  # 35 kg·cm
stance: {height: 0.115, reach: 0.135, stride: 0.075, lift: 0.035}

# By 'firewalker gait limits'; measure again after changing anything above.
ground:
  classic: {max_slope: 28.1, max_roughness: 0.016, litter_share: 0.83, moss_share: 0.48}

# An ID is the number on the Servo 2040, less 1. For servos of 270°, 'travel' is 4.712.
bus:
  kind: servo2040
  port: /dev/ttyACM0
  baud: 115200
  pwm: {pulse: [500, 2500], travel: 3.1416}
  min_voltage: 6.0
  low_voltage: 6.4
  odometry_scale: 1.02  # from a straight walk in MuJoCo; measure yours
  foot_switches: [6, 4, 2, 5, 3, 1]
  calibrated: false
  joints:
    left_front_coxa: {id: 15, direction: -1, offset: 0.0}
    left_front_femur: {id: 16, direction: -1, offset: 0.611}
    left_front_tibia: {id: 17, direction: 1, offset: 0.384}
    left_middle_coxa: {id: 9, direction: -1, offset: 0.0}
    left_middle_femur: {id: 10, direction: -1, offset: 0.611}
    left_middle_tibia: {id: 11, direction: 1, offset: 0.384}
    left_rear_coxa: {id: 3, direction: -1, offset: 0.0}
    left_rear_femur: {id: 4, direction: -1, offset: 0.611}
    left_rear_tibia: {id: 5, direction: 1, offset: 0.384}
    right_front_coxa: {id: 12, direction: -1, offset: 0.0}
    right_front_femur: {id: 13, direction: 1, offset: -0.611}
    right_front_tibia: {id: 14, direction: -1, offset: -0.384}
    right_middle_coxa: {id: 6, direction: -1, offset: 0.0}
    right_middle_femur: {id: 7, direction: 1, offset: -0.611}
    right_middle_tibia: {id: 8, direction: -1, offset: -0.384}
    right_rear_coxa: {id: 0, direction: -1, offset: 0.0}
    right_rear_femur: {id: 1, direction: 1, offset: -0.611}
    right_rear_tibia: {id: 2, direction: -1, offset: -0.384}
