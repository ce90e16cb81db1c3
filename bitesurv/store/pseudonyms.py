"""Keyed pseudonyms. Without the key, nobody can tell whose a pseudonym is by guessing names."""

import hmac
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings.night import StoreSettings
from bitesurv.store.files import DiskFiles
from bitesurv.store.record import Store
from bitesurv.store.table import RecordTable

KEY = "pseudonyms.key"
KEY_CHECK = RecordTable("key_check", pa.schema({"digest": pa.string()}), key=())


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes = field(repr=False)

    @classmethod
    def of(cls, store: Store, settings: StoreSettings) -> Self:
        """Makes the key for a new store. Another key would split each reporter in two."""
        files, name = store.files, KEY
        if settings.key_file:
            files, name = DiskFiles(settings.key_file.parent), settings.key_file.name
        expected = store.read(KEY_CHECK)["digest"].to_pylist()
        if not expected and not files.exists(name):
            with suppress(FileExistsError):
                files.create(name, secrets.token_hex(32).encode())
            if isinstance(files, DiskFiles):
                (files.root / name).chmod(0o600)
        pseudonyms = cls(files.read(name).strip() if files.exists(name) else b"")
        digest = pseudonyms.digest("key check")
        if not expected:
            store.commit({KEY_CHECK: KEY_CHECK.rows([{"digest": digest}])})
        elif expected != [digest]:
            raise InputError(
                f"{files.url(name)} is not the key of this store's pseudonyms. "
                "Restore the key, or set store.key_file to where it is."
            )
        return pseudonyms

    def digest(self, *parts: str) -> str:
        message = "\0".join(parts).encode(errors="backslashreplace")
        return hmac.digest(self.key, message, "sha256").hex()[:24]

    def reporter(self, platform: str, reporter: str) -> str:
        return self.digest("reporter", platform, reporter)
