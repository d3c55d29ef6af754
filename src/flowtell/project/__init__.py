"""Kedro's configuration and hooks, and MLflow tracking."""
