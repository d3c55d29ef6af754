# The studies that only this environment has.

_flows: &flows
  type: flowtell.datasets.raw.CasesDataset
  metadata: {kedro-viz: {layer: raw}}
_table: &table
  type: pandas.CSVDataset
  load_args: {dtype: str, keep_default_na: false} # NACA 0012 is a name.
  metadata: {kedro-viz: {layer: raw}}

airnaca_published.cases:
  <<: *flows
  path: ${globals:data}/01_raw/airnaca/cases/*.flow
airnaca_published.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/airnaca/labels.csv

airdef_published.cases:
  <<: *flows
  path: ${globals:data}/01_raw/airdef/cases/*.flow
airdef_published.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/airdef/labels.csv

nosenew.cases:
  <<: *flows
  path: ${globals:data}/01_raw/nosenew/cases/*.flow
nosenew.labels:
  <<: *table
  filepath: ${globals:data}/01_raw/nosenew/labels.csv
nosenew.landmarks:
  <<: *table
  filepath: ${globals:data}/01_raw/nosenew/landmarks.csv
