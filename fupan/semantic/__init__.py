"""The metric dictionary, its algebra and the compiler to SQL. Touches no data."""
