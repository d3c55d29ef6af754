import os

# No test may log to the store of whoever runs it.
os.environ.pop("MLFLOW_TRACKING_URI", None)

_SLOWEST = (
    "test_controls.py",
    "test_interruption.py",
    "test_run.py",
    "test_predict.py",
    "test_pyfunc.py",
)


def pytest_collection_modifyitems(items):
    """Start with the slowest files, so that no core is left to finish one alone."""
    items.sort(key=lambda item: item.path.name not in _SLOWEST)
