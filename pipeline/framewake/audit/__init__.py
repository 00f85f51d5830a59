"""What the pooled features say about a dataset: doubtful labels, near-duplicates and outliers."""
