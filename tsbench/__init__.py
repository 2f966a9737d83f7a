"""Long-horizon time-series forecasting experiments."""

__version__ = "0.1.0"
