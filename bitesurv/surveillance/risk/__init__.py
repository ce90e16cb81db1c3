"""Turns counted reports into risk scores. Start reading at `steps.py`."""
