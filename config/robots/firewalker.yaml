# Our fire-fighting hexapod. Metres, kilograms and radians; x forward, y left, z up.
version: 1
name: firewalker

chassis: {size: [0.22, 0.12, 0.06], mass: 1.1}
tank: {litres: 0.6}
lidar: {position: [0.0, 0.0, 0.135]}

leg:
  coxa: {length: 0.035, mass: 0.09, limits: [-0.9, 0.9]}
  femur: {length: 0.085, mass: 0.09, limits: [-1.3, 1.8]}
  tibia: {length: 0.145, mass: 0.05, limits: [-1.1, 1.4]}
  foot_radius: 0.012

mounts:
  left_front: {x: 0.09, y: 0.05, yaw: 0.84}
  left_middle: {x: 0.0, y: 0.075, yaw: 1.5708}
  left_rear: {x: -0.09, y: 0.05, yaw: 2.3016}
  right_front: {x: 0.09, y: -0.05, yaw: -0.84}
  right_middle: {x: 0.0, y: -0.075, yaw: -1.5708}
  right_rear: {x: -0.09, y: -0.05, yaw: -2.3016}

servo: {torque: 3.0, speed: 8.0}  # a Dynamixel XM430-W210 at 12 V
stance: {height: 0.145, reach: 0.125, stride: 0.10, lift: 0.04}
