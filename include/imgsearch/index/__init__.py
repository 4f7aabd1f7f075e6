"""Solr: its collections, aliases and documents."""
