"""From a pack's votes to consensus and the report."""
