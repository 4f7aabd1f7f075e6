"""The pictures in a PDF, with their words."""
