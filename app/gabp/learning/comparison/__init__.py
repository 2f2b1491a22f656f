"""Several methods on the same splits and seeds, and what can be concluded from them."""
