"""TSAM: few-shot action recognition from cached tokens. Importing this package does not load torch."""
