"""A report put into words, once, and laid out as terminal text or as HTML."""
