# The size of a Trossen PhantomX. The link lengths and the total mass are that robot's; the
# mounts and the limits are estimates, so measure your own before driving servos.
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

servo: {torque: 1.5, speed: 6.1}  # a Dynamixel AX-12A at 12 V
stance: {height: 0.135, reach: 0.12, stride: 0.075, lift: 0.035}
