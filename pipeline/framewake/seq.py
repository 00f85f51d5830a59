"""The SEQ head as a scikit-learn classifier."""

from framewake.methods.seq.estimator import SeqClassifier

__all__ = ["SeqClassifier"]
