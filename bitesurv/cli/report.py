"""`bitesurv report`."""

from bitesurv.cli.common import StoreOption, stdout


def report(store: StoreOption) -> None:
    """Rebuild the DuckDB file and the report from the record."""
    from bitesurv.publish import publish
    from bitesurv.store.record import Store

    published = publish(Store.open(store))
    stdout.print(*published.summary(), f"Report: {published.report}", sep="\n")
