"""What the lead can ask of an import, a round and an export."""
