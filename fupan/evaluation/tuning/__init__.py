"""`fupan tune`: from failed cases to a change of the dictionary, for a person to approve."""
