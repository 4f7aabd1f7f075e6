"""Image search for web archives."""
