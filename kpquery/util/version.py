"""The package version, which is included in every signature."""

__version__ = "0.2.0"
