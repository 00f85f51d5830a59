"""What Python programs call: datasets by name, encoding with no workspace, and trained runs."""
