"""Linear classifiers that are solved to the end: discriminant, logistic, and those that start from class texts."""
