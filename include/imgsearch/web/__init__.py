"""The search API and page."""
