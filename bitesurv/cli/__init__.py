"""This package is the command line. It only reads arguments and prints results.

A command imports its heavy libraries when it runs, so that the others start quickly.
"""
