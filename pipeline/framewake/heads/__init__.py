"""Models and solvers that several methods share."""
