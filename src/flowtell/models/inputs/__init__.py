"""From a table of features to a model's inputs."""
