# Three spot fires in compact litter, one of them unreported. Metres, seconds and degrees.
forest: {size: [20, 20], resolution: 0.1, seed: 3}  # or map: plot.yaml
base: [2.0, 2.0, 0.8]
fuel: FM8
wind: {speed: 0.6, toward: 30}  # at the height of the flames, from +x toward +y
fires:
  - {at: [8.0, 6.5], radius: 0.3}
  - {at: [7.0, 13.0], radius: 0.25}

# What the simulators burn, and the mission is not told.
virtual_fire:
  rate: 1.3
  veer: -25
  hidden:
    - {at: [11.0, 8.5], radius: 0.2}
