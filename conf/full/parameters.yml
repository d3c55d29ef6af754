# The paper's sample counts, in data/full. Solve them first: kedro run --env full --pipelines simulation

studies:
  airnaca:
    note: Our own simulations on coarse meshes; the paper's data and meshes differ.
  airdef:
    note: Our own simulations on coarse meshes; the paper's data and meshes differ.
  nosepat:
    note: Synthetic noses, which support no clinical claim; the paper's data and meshes differ.
  airtaps: null

  # The same cases and folds, with the paper's method to the letter.
  airnaca_published: &published
    note: Our own simulations on coarse meshes; the paper's data and meshes differ.
    as_published: true
    targets: {camber: code, position: code, thickness: code}
    references: ["0012"]
    experiments: [cr_hc, free_cr_fc, prop_cr_fc]
  airdef_published:
    <<: *published
    targets: {upper: code, lower: code, cut: code}
    group: base
    protocol: {split: shuffled}

  # Seven more patients like NosePAT's, on whom no default was chosen.
  nosenew:
    note: Synthetic noses, which support no clinical claim.
    train_on: nosepat
    skip_bad_cases: true # Their healthy flows have no label.
    protocol: {split: leave_one_group_out, validation_share: 0.15, trainings: 11}
