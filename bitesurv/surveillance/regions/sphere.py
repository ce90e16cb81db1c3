"""Converts places to points in space, between which distances are simple everywhere on Earth.

A straight line of 100 km is a metre shorter than the way over the ground.
"""

import numpy as np

from bitesurv.surveillance.series import Floats

EARTH_RADIUS_KM = 6371.0


def as_points_km(latitude: Floats, longitude: Floats) -> Floats:
    """Returns a row of x, y and z for each place, in kilometres from the Earth's centre."""
    north, east = np.radians(latitude), np.radians(longitude)
    across = np.cos(north)
    axes = across * np.cos(east), across * np.sin(east), np.sin(north)
    return np.asarray(EARTH_RADIUS_KM * np.column_stack(axes))


def as_degrees(points_km: Floats) -> tuple[Floats, Floats]:
    """Returns the latitudes and longitudes of points that `as_points_km` made."""
    x, y, z = points_km.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
