"""The classifiers above it in the table, combined and refitted."""
