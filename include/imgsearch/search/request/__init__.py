"""A search as it was asked for: the API's parameters and the words of the query."""
