"""The images that wait for a model."""
