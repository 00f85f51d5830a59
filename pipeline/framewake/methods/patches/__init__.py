"""Anomalies from normal data, patch by patch."""
