"""Which rows go out, and into which split."""
