"""The database that says which files of the store count, and what has been done with them."""
