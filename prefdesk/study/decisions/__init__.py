"""What the lead decides: gold, adjudications, exclusions, aliases, settings and erasures."""
