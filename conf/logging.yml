# Progress bars and refusals tell a run's story. Set `kedro` to INFO for every node and dataset.
version: 1
disable_existing_loggers: false
handlers:
  rich:
    class: kedro.logging.RichHandler
    markup: false
    show_path: false
    show_time: false
loggers:
  kedro: {level: WARNING}
  kedro.runner: {level: ERROR}
  kedro.pipeline.node: {level: CRITICAL}
  kedro_viz.integrations.kedro.run_hooks: {level: ERROR}
  flowtell: {level: INFO}
root:
  handlers: [rich]
