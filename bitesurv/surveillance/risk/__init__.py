"""From counted reports to shares and scores. `steps.py` shows the whole way."""
