"""Keeps the store, which is the folder or bucket that holds all that bitesurv has read.

`record/` reads and writes its Parquet files, `identity/` tells corrections from new reports, and
`privacy/` makes pseudonyms and erases people. The modules here open, lock, upgrade and tidy a
store.
"""
