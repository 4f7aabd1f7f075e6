"""The index that says which row groups of the store hold a key."""
