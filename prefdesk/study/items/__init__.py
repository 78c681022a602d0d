"""One item as the lead meets it: by name, by its words, to read, and with its lineage."""
