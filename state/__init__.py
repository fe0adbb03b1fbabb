"""The records and their DuckDB store. All SQL is here."""
