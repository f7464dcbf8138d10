"""No invented number: the claims that words may use, and the binding of words to them."""
