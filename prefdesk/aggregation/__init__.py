"""From the votes to one label for each pair and response, and what still needs a vote."""
