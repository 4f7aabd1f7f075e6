"""Starting Spark, and the store as its DataFrames. No step is known here."""
