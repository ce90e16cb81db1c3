"""Holds the SQL, with one file for each relation. It is installed as `bitesurv.sql`."""
