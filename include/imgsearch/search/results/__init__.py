"""How an image that was found is presented: its fields, links and history."""
