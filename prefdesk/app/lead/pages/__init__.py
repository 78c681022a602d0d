"""The pages of the lead's window."""
