"""The store's files: Parquet tables and thumbnail packs in a local or remote folder."""
