"""What may leave the lab."""
