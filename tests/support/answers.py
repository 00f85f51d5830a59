"""Comparing the rows of predictions."""

import pytest


def rows(answers):
    return [row for answer in answers for row in answer.rows]


def close_to(expected, relative=5e-3, absolute=2e-3):
    """Rows that equal any with the same texts and nearly the same numbers."""
    return [
        {
            name: pytest.approx(cell, relative, absolute) if isinstance(cell, float) else cell
            for name, cell in row.items()
        }
        for row in expected
    ]
