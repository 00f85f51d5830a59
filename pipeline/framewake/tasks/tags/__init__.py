"""Several labels a photo."""
