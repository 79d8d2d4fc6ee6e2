# Search a small burn for what still smoulders. Metres, seconds and degrees.
forest: {size: [12, 10], resolution: 0.1, logs: 2, seed: 6}  # or map: plot.yaml
datum: {latitude: 35.2, longitude: -111.65, heading: 0}  # of the map's (0, 0); +y is north
base: [1.5, 1.5, 0.6]
fuel: burnt
search:
  area: [[1, 1], [11, 1], [11, 7], [8, 9], [1, 9]]  # or a GeoJSON or KML file
  check_after: 60

# What the simulators hide there, and the mission is not told.
virtual_fire:
  hot_spots:
    - {at: [8.5, 3.0]}
    - {at: [3.5, 7.0], celsius: 70, facing: 0}
    - {at: [7.0, 6.5], celsius: 380, litres: 0.1, rekindles: 40}
  sunlit_rocks:
    - {at: [5.0, 4.0], celsius: 46}
