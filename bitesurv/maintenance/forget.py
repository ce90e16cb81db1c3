"""Does the work of `bitesurv forget`, which removes people or reports from a whole store."""

from pathlib import Path

from bitesurv.maintenance.removal import Removal, remove_and_rebuild
from bitesurv.night.inputs.forgetting import forget_in_record
from bitesurv.store.lock import Notify
from bitesurv.store.opening import read_store
from bitesurv.store.privacy.forget_plan import ForgetRequest, Forgotten
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.commits import Store
from bitesurv.store.settings import settings_for_call


def forget_and_rebuild(
    location: str, request: ForgetRequest, config: Path | None = None, notify: Notify = print
) -> Removal[Forgotten]:
    """Erases the people or reports in the request, and rebuilds the tables and the map page.

    `config` can say where the pseudonyms' key is now.
    """
    key_file = settings_for_call(read_store(location), config, notify).store.key_file

    def change(store: Store) -> Forgotten:
        return forget_in_record(store, request, Pseudonyms.of(store, key_file))

    return remove_and_rebuild(location, change, notify)
