"""Turns counted reports into shares of taxa and risk scores. Start reading at `steps.py`."""
