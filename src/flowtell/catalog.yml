# Where each pipeline's results are kept. An entry in a project's conf/base/catalog.yml wins.

"{study}.simulations":
  type: flowtell.datasets.simulations.SimulationsDataset
  path: ${globals:data,data}/01_raw/{study}

"{study}.listed_cases":
  type: flowtell.datasets.bundles.BundleDataset
  holds: flowtell.study.cases.Study
  filepath: ${globals:data,data}/02_intermediate/{study}/cases.npz

"{study}.references":
  type: flowtell.datasets.tasks.TasksDataset
  path: ${globals:data,data}/02_intermediate/{study}/references

"{study}.surveys":
  type: flowtell.datasets.tasks.TasksDataset
  path: ${globals:data,data}/02_intermediate/{study}/surveys

"{study}.read_cases":
  type: flowtell.datasets.bundles.BundleDataset
  holds: flowtell.study.cases.Study
  filepath: ${globals:data,data}/02_intermediate/{study}/read_cases.npz

"{study}.reference_{regions}":
  type: flowtell.datasets.tasks.TasksDataset
  path: ${globals:data,data}/03_primary/{study}/reference_{regions}

"{study}.{method}_averages":
  type: flowtell.datasets.tasks.TasksDataset
  path: ${globals:data,data}/03_primary/{study}/{method}_averages

"{study}.good_cases":
  type: flowtell.datasets.bundles.BundleDataset
  holds: flowtell.study.cases.Study
  filepath: ${globals:data,data}/03_primary/{study}/good_cases.npz

"{study}.{experiment}.features":
  type: flowtell.datasets.tables.FeaturesDataset
  filepath: ${globals:data,data}/04_feature/{study}/{experiment}.parquet

"{study}.{experiment}.trainings":
  type: flowtell.datasets.tasks.TasksDataset
  path: ${globals:data,data}/07_model_output/{study}/{experiment}/trainings

"{study}.{experiment}.model":
  type: flowtell.datasets.models.ModelDataset
  path: ${globals:data,data}/06_models/{study}/{experiment}

"{study}.{experiment}.evaluation":
  type: flowtell.datasets.bundles.BundleDataset
  holds: flowtell.study.evaluation.Evaluation
  filepath: ${globals:data,data}/07_model_output/{study}/{experiment}/evaluation.npz

"{study}.mlflow_runs":
  type: flowtell.datasets.models.RunsDataset
  path: ${globals:data,data}/09_tracking

"{study}.baselines":
  type: flowtell.datasets.tasks.TasksDataset
  path: ${globals:data,data}/07_model_output/{study}/baselines

"{study}.figures":
  type: flowtell.datasets.tasks.FiguresDataset
  path: ${globals:data,data}/07_model_output/{study}/figures

"{study}.results":
  type: flowtell.datasets.tables.SpreadsheetDataset
  filepath: ${globals:data,data}/08_reporting/{study}/results.csv
  metadata: {kedro-viz: {preview_args: {nrows: 50}}}

"{study}.predictions":
  type: flowtell.datasets.tables.SpreadsheetDataset
  filepath: ${globals:data,data}/08_reporting/{study}/predictions.csv

"{study}.sensor_table":
  type: flowtell.datasets.tables.SpreadsheetDataset
  filepath: ${globals:data,data}/08_reporting/{study}/sensors.csv

"{study}.sensor_scores":
  type: flowtell.datasets.tables.SpreadsheetDataset
  filepath: ${globals:data,data}/08_reporting/{study}/sensor_scores.csv

"{study}.sensor_picture":
  type: flowtell.datasets.files.BytesDataset
  filepath: ${globals:data,data}/08_reporting/{study}/sensors.png

"{study}.report":
  type: flowtell.datasets.files.BytesDataset
  filepath: ${globals:data,data}/08_reporting/{study}/report.html

"{study}.paraview":
  type: flowtell.datasets.files.BytesDataset
  filepath: ${globals:data,data}/08_reporting/{study}/regions.vtu
