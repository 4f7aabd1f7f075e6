"""What an operator can ask without changing anything."""
