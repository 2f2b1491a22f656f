"""Forecasting: seasons, the part that level and trend explain, backtests and bands."""
