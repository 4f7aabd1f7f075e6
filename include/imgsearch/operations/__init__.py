"""What an operator asks for: the steps put together, and the work that is no step."""
