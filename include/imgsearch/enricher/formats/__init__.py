"""Which kind of file some bytes are, and the text in them."""
