# Made by firewalker forest with size=(4.0, 4.0) slope=5.0 uphill=0.0 hills=0.05 roughness=0.01 density=600.0 trees=2 logs=1 rocks=1 patches=0.3 resolution=0.2 seed=1
image: forest.pgm
resolution: 0.2
origin: [0.0, 0.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
mode: trinary
layers: {elevation: forest_elevation.npy, cover: forest_cover.npy}
world: forest_world.json
