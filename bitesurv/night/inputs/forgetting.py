"""This module removes people or reports from the record, along with what alerts hold of them."""

from bitesurv.store.privacy.forget_plan import ForgetRequest, Forgotten, plan_forgetting
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.alerts.erasure import alerts_without


def forget_in_record(store: Store, request: ForgetRequest, pseudonyms: Pseudonyms) -> Forgotten:
    """Forgets the requested people or reports in one commit, and returns what was forgotten.

    Repeating a request is no error, so that a `forget` that was cut short can finish.
    """
    seen = store.snapshot().manifest
    plan = plan_forgetting(store, request, pseudonyms)
    if plan.tables:
        tables = plan.tables | alerts_without(store, plan)
        store.commit(tables, replacing=tables, unchanged=dict.fromkeys(tables, seen))
    return plan.forgotten
