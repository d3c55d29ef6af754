# The paper's Table 3, `auto` and `sensors`. An entry under `experiments` in conf joins these.
hc:
  summary: Expert regions, hand-crafted features
  regions: expert
  quantities: hand_crafted
  model: mlp
cr_hc:
  summary: Propagated clusters, hand-crafted features
  regions: propagated
  quantities: hand_crafted
  model: mlp
free_cr_fc:
  summary: Each case's own clusters, all features
  regions: free
  quantities: table_1
  model: point_transformer
prop_cr_fc:
  summary: Propagated clusters, all features
  regions: propagated
  quantities: table_1
  model: mlp
morph_hc:
  summary: Expert regions after morphing, hand-crafted features
  regions: morphed
  quantities: hand_crafted
  model: mlp
morph_fc:
  summary: Expert regions after morphing, all features
  regions: morphed
  quantities: table_1
  model: mlp
auto:
  summary: Automatic regions, features and model
  regions: [patches, wall_patches, mirrored, slices, propagated, stations, walls, totals]
  otherwise:
    - [patches, wall_patches, mirrored, slices, propagated, walls]
    - [patches, wall_patches, mirrored, slices, propagated]
    - [wall_patches, stations, walls, totals]
    - [stations, walls, totals]
    - [propagated]
  quantities: flow
  model: auto
sensors:
  summary: Noisy readings of a few sensors
  regions: sensors
  quantities: reading
  model: sensors
