"""Cases that fupan proposes. None counts until a person has confirmed it."""
