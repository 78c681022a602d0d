"""The parts that the lead's pages are made of."""
