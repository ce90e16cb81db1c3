"""The score as it stood at the time, held against what came after."""
