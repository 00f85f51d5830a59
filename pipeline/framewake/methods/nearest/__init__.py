"""The control for anomalies from normal data: the distance to the nearest normal picture."""
