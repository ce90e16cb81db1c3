"""Forecasts how many reports of each vector the coming weeks will bring."""
