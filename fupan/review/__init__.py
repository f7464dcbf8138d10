"""From a draft to a signed case, its actions, and the memory of them."""
