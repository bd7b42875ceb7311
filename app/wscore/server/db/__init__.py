"""The database: connections, tables, blobs and migration."""
