"""Blocking images, and saying what a block hides."""
