"""Fixed classes, of images or of clips."""
