# The paper's numbers of cases, from the whole four-digit family.
simulations:
  airnaca:
    kind: naca
    cases: 3025
    camber: [0, 9]
    position: [0, 9]
    thickness: [5, 50]
    preset: coarse
    seed: 0
  airdef:
    kind: defects
    bases: 200
    camber: [0, 9]
    position: [0, 9]
    thickness: [12, 50]
    preset: coarse
    seed: 1
  # The same shapes on two meshes, to see the mesh's part in a score. They are in no study.
  naca_coarse: &shapes
    kind: naca
    cases: 204
    camber: [0, 4]
    position: [3, 6]
    thickness: [10, 21]
  naca_medium:
    <<: *shapes
    preset: medium
  nosepat:
    kind: nosepat
    n_cases: 309
    flow: {cell_size: 0.0009}
  nosereal:
    kind: nosereal
    n_cases: 10
    flow: {cell_size: 0.0009}
  nosenew:
    kind: nosepat
    n_cases: 84
    seed: 3
    flow: {cell_size: 0.0009}
