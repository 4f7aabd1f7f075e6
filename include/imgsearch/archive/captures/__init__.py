"""What a record is a capture of, and how its payload is read back."""
