"""The file formats that hold records: ARC, WARC and WACZ, plain or compressed."""
