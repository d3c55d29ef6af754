# The paper's four data sets. Where results are kept comes with the package, in flowtell/catalog.yml.

_flows: &flows
  type: flowtell.datasets.raw.CasesDataset
  metadata: {kedro-viz: {layer: raw}}
_table: &table
  type: pandas.CSVDataset
  load_args: {dtype: str, keep_default_na: false} # NACA 0012 is a name.
  metadata: {kedro-viz: {layer: raw}}

# AirNACA: flows round four-digit NACA airfoils.
airnaca.cases:
  <<: *flows
  path: ${globals:data}/01_raw/airnaca/cases/*.flow
airnaca.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/airnaca/labels.csv

# The same airfoils, seen only through pressure taps.
airtaps.cases:
  <<: *flows
  path: ${globals:data}/01_raw/airnaca/cases/*.flow
airtaps.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/airnaca/labels.csv

# AirDEF: airfoils with bumps, cavities and cut trailing edges.
airdef.cases:
  <<: *flows
  path: ${globals:data}/01_raw/airdef/cases/*.flow
airdef.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/airdef/labels.csv

# NosePAT: noses with known pathologies.
nosepat.cases:
  <<: *flows
  path: ${globals:data}/01_raw/nosepat/cases/*.flow
nosepat.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/nosepat/labels.csv
nosepat.landmarks:
  <<: *table
  filepath: ${globals:data}/01_raw/nosepat/landmarks.csv

# NoseREAL: other noses, only tested on.
nosereal.cases:
  <<: *flows
  path: ${globals:data}/01_raw/nosereal/cases/*.flow
nosereal.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/nosereal/labels.csv
nosereal.landmarks:
  <<: *table
  filepath: ${globals:data}/01_raw/nosereal/landmarks.csv
