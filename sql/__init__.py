"""One relation a file. Installed as `bitesurv.sql`."""
