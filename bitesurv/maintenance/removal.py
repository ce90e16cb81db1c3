"""`forget` and `undo`: change the record, delete what is left over, and rebuild what was published.

If either is cut short, running it again, or `bitesurv report`, finishes the work.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bitesurv.night.publish import Published, publish
from bitesurv.store.lock import Notify, StoreLock
from bitesurv.store.opening import is_outdated, open_store, read_store, require_store
from bitesurv.store.record.commits import Store
from bitesurv.store.upkeep import finish_erasure, has_erased_photos

Change = TypeVar("Change")


@dataclass(frozen=True)
class Removal(Generic[Change]):
    change: Change
    files: int
    """The working copies and downloads that were deleted."""
    published: Published


def rebuild(location: str, notify: Notify = print) -> Published:
    """Builds the tables and the report again, and finishes a removal that was cut short."""
    store = open_store(location, notify=notify)
    if has_erased_photos(store):
        return remove_and_rebuild(location, lambda _: None, notify).published
    return publish(store)


def remove_and_rebuild(
    location: str, change: Callable[[Store], Change], notify: Notify
) -> Removal[Change]:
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
