"""Methods. Each is a folder with a `spec.py`, or a single file, and is found by being here. See `base.Method`."""
