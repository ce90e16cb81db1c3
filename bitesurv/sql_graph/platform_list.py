"""Gives SQL the registry of platforms, as the relation `platform_list`."""

import pyarrow as pa

from bitesurv.platforms import PLATFORMS

_FIELDS = ("is_own", "is_darwin_core", "has_old_records", "has_accounts")


def list_platforms(_: object) -> dict[str, pa.Table]:
    """Returns a row for each platform, with the fields of `Platform` that SQL needs."""
    columns = {name: [getattr(platform, name) for platform in PLATFORMS] for name in _FIELDS}
    names = [platform.name for platform in PLATFORMS]
    return {"platform_list": pa.table({"platform": names, **columns})}
