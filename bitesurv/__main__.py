"""Lets `python -m bitesurv` run the command."""

from bitesurv.cli.main import main

main()
