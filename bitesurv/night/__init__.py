"""This package holds the stages of a night, each in a module that is named after it.

This code runs in the driver, the process that leads the night and hands work to the workers.
"""
