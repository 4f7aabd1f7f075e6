"""Reading ARC, WARC and WACZ files."""
