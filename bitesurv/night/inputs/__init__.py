"""The parts of the read stage: which settings, files and rows a night takes in."""
