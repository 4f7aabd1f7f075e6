"""Models that score thumbnails and encode queries."""
