"""Searching by what a picture shows, and for the copies of a picture."""
