"""Files as people save them: finding the table in one, and what its values mean."""
