"""Measures of relevance and of the adult-content filter."""
