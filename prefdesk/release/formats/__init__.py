"""Rows in the shapes that trainers read, and the files that hold them."""
