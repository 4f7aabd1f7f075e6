"""The Python interface. It imports nothing heavy until it is used."""
