"""Every match of a search as a file or a folder."""
