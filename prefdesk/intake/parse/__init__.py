"""Rows as prompts, responses and labels."""
