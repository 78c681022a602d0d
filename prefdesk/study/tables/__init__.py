"""The tables of a study, built once from its records. `core.py` lists them with their columns."""
