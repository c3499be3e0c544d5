"""A user's own samples in; a subset, and the evidence for it, out."""
