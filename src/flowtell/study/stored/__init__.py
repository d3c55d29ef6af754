"""The model that a study stores."""
