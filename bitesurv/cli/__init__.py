"""Arguments and printing only. A command imports its heavy libraries when it runs."""
