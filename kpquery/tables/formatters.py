"""Number formats shared by the terminal and HTML output."""

format_integer = "{:,}".format


def format_percent(fraction: float | None, digits: int = 1, suffix: str = "%") -> str:
    return "undefined" if fraction is None else f"{100 * fraction:.{digits}f}{suffix}"


def format_rate(fraction: float) -> str:
    """Return `fraction` as a percentage with two decimals, as in the published experiment."""
    return format_percent(fraction, 2, "")


def format_interval(bounds: tuple[float, float] | None) -> str:
    return "–".join(format_percent(bound, suffix="") for bound in bounds) if bounds else "undefined"


def format_signed(count: int) -> str:
    return f"{count:+,}".replace("-", "−") if count else "0"


def format_points(difference: float) -> str:
    """Return the `difference` between two fractions in percentage points."""
    return f"{100 * difference:+.1f}".replace("-", "−")
