"""How scores are rounded."""

DECIMALS = 2  # in CSV and JSON files


def one_decimal(value: float, sign: str = "") -> str:
    """For people. It rounds what the files hold, so that a figure that is read back from them comes out the same."""
    return f"{round(float(value), DECIMALS):{sign}z.1f}"
