# An example for `params_file:=` or `--params-file`. docs/parameters.md lists every parameter.
grid_state:
  ros__parameters:
    inflation_radius: 0.5
    allow_unknown: false

planner:
  ros__parameters:
    planner: q_sweep
    motion: moves

gait_controller:
  ros__parameters:
    locomotion: auto
    xy_goal_tolerance: 0.03
