"""Warehouses beyond this process: their drivers, and the translation of DuckDB's SQL into theirs."""
