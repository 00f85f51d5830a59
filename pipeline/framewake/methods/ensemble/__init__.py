"""Rows that combine those above them in the table."""
