"""Real worker processes that serve many nights, since starting them takes longer than a night."""

import os

from bitesurv.errors import DamagedError, IncompleteError, InputError
from bitesurv.executor.pool import Pool
from bitesurv.executor.processes import ProcessBackend


class KeptPool(Pool):
    """A pool whose plain processes outlast a night. Ray still ends with the night that began it."""

    inherited = None

    def __exit__(self, _kind, error, _traceback):
        self.expect(0)
        # A night that broke off, and was not just refused, may have left batches running.
        broke_off = error and not isinstance(error, InputError | IncompleteError | DamagedError)
        if broke_off or not isinstance(self.backend, ProcessBackend):
            self.close()


POOL = KeptPool(None)


def kept_pool(address=None):
    """Returns the shared pool, with new processes if a test has changed what they inherit."""
    if address:
        return Pool(address)
    inherited = os.getcwd(), os.environ | {"PYTEST_CURRENT_TEST": ""}
    if inherited != POOL.inherited:
        POOL.close()
        POOL.inherited = inherited
    return POOL
