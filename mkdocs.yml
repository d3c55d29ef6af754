site_name: flowtell
site_description: Infer from CFD results what no solver computes.
site_dir: build/manual
use_directory_urls: false # So that the pages also open from a disk.
strict: true
theme: {name: mkdocs, highlightjs: false} # Highlighting would be fetched from another site.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Tutorials:
      - tutorial.md
      - taps.md
  - How to:
      - own-cases.md
      - weak-scores.md
      - predicting.md
      - running.md
      - extending.md
  - Reference:
      - commands.md
      - report.md
      - studies.md
      - api.md
      - formats.md
      - openfoam.md
      - flows.md
      - labels.md
      - sensors.md
  - The method:
      - architecture.md
      - decisions.md
      - terms.md
      - clustering.md
      - morphing.md
      - stations.md
      - models.md
  - Measurements:
      - results.md
      - examples.md
      - tunnel.md
      - speed.md
      - airfoils.md
      - noses.md
