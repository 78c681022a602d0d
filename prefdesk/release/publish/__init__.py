"""A release as a folder with its data card, and its way to the Hub."""
