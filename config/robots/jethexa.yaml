# The size of a Hiwonder JetHexa. The link lengths and the total mass are that robot's; the
# mounts, the limits and the servos are estimates, so measure your own before driving servos.
version: 1
name: jethexa

chassis: {size: [0.21, 0.12, 0.06], mass: 1.52}
lidar: {position: [0.03, 0.0, 0.12]}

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

servo: {torque: 3.0, speed: 5.0}
stance: {height: 0.12, reach: 0.125, stride: 0.07, lift: 0.03}
