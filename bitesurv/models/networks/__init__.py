"""The networks that models are built on: their list, their weights, and how they are run."""
