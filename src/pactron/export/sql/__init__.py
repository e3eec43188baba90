"""A model as one SELECT for SQLite, DuckDB, PostgreSQL, MySQL or SQL Server."""
