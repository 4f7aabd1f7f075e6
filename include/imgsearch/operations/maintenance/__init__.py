"""Keeping a home sound: backup, verify, rebuild, withdraw and clean."""
