"""The last blocks of the backbone, fine-tuned from cached tokens."""
