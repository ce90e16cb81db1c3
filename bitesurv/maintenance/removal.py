"""Holds the steps that `forget` and `undo` share: changing the record, rebuilding the tables and
the report, and deleting the files that are left over.

If either command is cut short, running it again, or `bitesurv report`, finishes the work.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bitesurv.night.publish import PublishResult, publish
from bitesurv.store.lock import Notify, StoreLock
from bitesurv.store.opening import is_outdated, open_store, read_store, require_store
from bitesurv.store.record.commits import Store
from bitesurv.store.upkeep import finish_erasure, has_erased_photos

Change = TypeVar("Change")


@dataclass(frozen=True)
class Removal(Generic[Change]):
    """The outcome of a `forget` or an `undo`."""

    change: Change
    """What the command removed from the record."""
    files: int
    """How many working copies, close-ups and downloads were deleted."""
    published: PublishResult


def rebuild(location: str, notify: Notify = print) -> PublishResult:
    """Builds the tables and the map page again, and finishes a removal that was cut short."""
    store = open_store(location, notify=notify)
    if has_erased_photos(store):
        return remove_and_rebuild(location, lambda _: None, notify).published
    return publish(store)


def remove_and_rebuild(
    location: str, change: Callable[[Store], Change], notify: Notify
) -> Removal[Change]:
    """Applies `change` to the record with the store locked, and rebuilds what it publishes.

    It then deletes the files of the removed rows, even if the rebuild failed.
    """
    if is_outdated(require_store(location)):
        change(read_store(location))  # a call that is refused must not even upgrade the store
    store = open_store(location, notify=notify)
    with StoreLock(store.files, notify):
        changed = change(store)
        try:
            published = publish(store)
        finally:
            files = finish_erasure(store)
    return Removal(changed, files, published)
