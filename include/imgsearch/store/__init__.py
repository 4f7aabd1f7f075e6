"""The ledger, the Parquet tables and the thumbnail packs."""
