"""Which images match a search, how many they are, and in which order they stand."""
