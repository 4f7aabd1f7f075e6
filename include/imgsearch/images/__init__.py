"""Facts about image bytes, and thumbnails."""
