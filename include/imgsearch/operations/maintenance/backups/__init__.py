"""backup and restore.

A backup is a folder with the store's live files under `store/`, and `backup.db`: a SQLite copy of the ledger that also
has their checksums and the home's own files. That one is replaced last and at once, so a backup is never half new.
The one that it replaces stays as `backup-previous.db`, with its files.
"""
