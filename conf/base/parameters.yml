# The paper's four studies and one of sensors, on the bundled demo. Their data is in catalog.yml.
# docs/studies.md describes every setting.

studies:
  airnaca:
    note: >-
      A demo on coarse meshes, drawn from a narrow range of shapes so that so few cases can teach
      a model something. Its scores do not compare with the paper's.
    targets: {camber: code, position: code, thickness: code}
    references: ["0012"]
    features: &airfoil_features
      regions:
        line: # Section 5.2, in chords.
          kind: lines
          x: [-1, 1, 10]
          y: [-500, -10, -1, -0.1, 0, 0.1, 1, 10, 500]
      hand_crafted: [speed, p]
    experiments: &all [hc, cr_hc, free_cr_fc, prop_cr_fc, morph_hc, morph_fc, auto]

  airdef:
    note: >-
      A demo on coarse meshes, with a few similar base airfoils so that so few cases can teach a
      model something. Its scores do not compare with the paper's.
    targets: {upper: code, lower: code, cut: code}
    group: base
    references: ["0012"]
    features: *airfoil_features
    experiments: *all
    protocol: {split: shuffled}
    other_splits: [grouped]

  nosepat:
    note: >-
      A demo of four cases a patient, on coarse meshes: too few for the scores to mean much.
      The noses are synthetic, and support no clinical claim.
    targets: {pathology: class}
    group: patient
    # A fold uses the first healthy patient that it does not hold out.
    references: [p1_healthy, p2_healthy, p3_healthy, p4_healthy, p5_healthy, p6_healthy, p7_healthy]
    features:
      regions:
        section: # Section 5.2, between landmarks.
          kind: sections
          start: olfactory_start
          end: olfactory_end
          count: 6
          left: nostril_left
          right: nostril_right
      hand_crafted: [speed]
      cell_filter: {keep_share: 0.95}
    experiments: *all
    protocol: {split: leave_one_group_out, validation_share: 0.15}

  nosereal:
    note: >-
      A synthetic test of distribution shift, not patients: these noses come from another generator
      than NosePAT's, and support no clinical claim.
    train_on: nosepat
    protocol: {split: leave_one_group_out, validation_share: 0.15, trainings: 11}

  airtaps:
    note: >-
      A demo of sensors on AirNACA's airfoils, which all fly at one incidence. Its readings are
      simulated.
    targets: {camber: real, position: real, thickness: real}
    references: ["0012"]
    features:
      placement: # Eight pressure taps, wherever on the wall they tell most. See docs/sensors.md.
        count: 8
        quantities: {cp: {noise: 0.01}}
        keep_out: [{low: [0.95, -1], high: [2, 1]}] # Too thin for a tap.
        spacing: 0.02
    experiments: [sensors]
