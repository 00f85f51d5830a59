"""Anomalies, in videos or in stills."""
