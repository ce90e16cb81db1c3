from tests.store.conftest import inbox, small_programme, small_store  # noqa: F401
