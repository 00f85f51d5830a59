"""Any scikit-learn classifier as a row of the table."""
