"""Replays a store's history, to see how well the risk score predicted later outcomes."""
