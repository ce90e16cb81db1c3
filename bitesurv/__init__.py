"""Citizen-science photos of mosquitoes, ticks and bites, turned into tables and a risk map."""
