"""Taking other packs into a project."""
