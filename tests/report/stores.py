"""Rows and stores for the report's tests."""

from tests.surveillance.stores import NAMES, Programme, report

MANY = [f"{letter} and the very long name of a district, in a country" for letter in "ABCDEFGHIJKL"]


def bites(on, region, count, **columns):
    return [report(None, on, region, reported="bite", **columns) for _ in range(count)]


def sites(on, region, count, **columns):
    return [row | {"reported": "breeding_site"} for row in bites(on, region, count, **columns)]


def published(folder, *nights, names=NAMES, **settings):
    folder.mkdir(exist_ok=True)
    programme = Programme(folder, names)
    for rows in nights:
        programme.night(rows, **settings)
    programme.publish()
    return programme
