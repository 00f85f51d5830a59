"""The rows of the task `tags`."""
