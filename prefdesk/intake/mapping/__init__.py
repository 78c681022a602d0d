"""Which column fills which field."""
