"""The exports of citizen-science platforms, each read as its publisher means it."""
