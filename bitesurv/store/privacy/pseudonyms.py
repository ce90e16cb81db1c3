"""Makes the pseudonyms that are stored in place of reporters' names.

They are keyed digests, so nobody without the key can tell whose one is by guessing names.
"""

import hmac
import os
import secrets
import tempfile
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.filesystems.disk import DiskFiles
from bitesurv.filesystems.files import Files, Overlay
from bitesurv.filesystems.layout import KEY
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import KEY_CHECK, SPELLINGS, SUBMISSIONS

Reporter = tuple[str, str]
"""A platform, and a name as the input spells it."""


@dataclass(frozen=True)
class Pseudonyms:
    """Turns names into pseudonyms with one store's secret key."""

    key: bytes = field(repr=False)
    spellings: dict[str, str] = field(default_factory=dict, repr=False)
    """The rows of `SPELLINGS`. Only a store that began in format 1 has any."""

    @classmethod
    def of(cls, store: Store, key_file: Path | None) -> Self:
        """Loads a store's key, or makes one if the store is new.

        It raises `InputError` if the key is missing or is not the store's, because another key
        would give each reporter a second pseudonym.
        """
        files, name = (
            (DiskFiles(key_file.parent), key_file.name) if key_file else (store.files, KEY)
        )
        expected = store.read(KEY_CHECK)["digest"].to_pylist()
        if not expected and not files.exists(name):
            if isinstance(store.files, Overlay):
                files = store.files
            with suppress(FileExistsError):
                _create_key(files, name)
        spellings = store.read(SPELLINGS).to_pydict()
        pseudonyms = cls(
            files.read(name).strip() if files.exists(name) else b"",
            dict(zip(spellings["digest"], spellings["reporter"], strict=True)),
        )
        digest = pseudonyms.digest("key check")
        if not expected and pseudonyms.key:
            store.commit({KEY_CHECK: KEY_CHECK.rows([{"digest": digest}])})
        elif expected != [digest]:
            fault = "is not the key" if files.exists(name) else "is missing. It is the key"
            raise InputError(
                f"{files.url(name)} {fault} of this store's pseudonyms. Restore it from a backup, "
                "or set `key_file` under [store] to where it is."
            )
        return pseudonyms

    def digest(self, *parts: str) -> str:
        """Returns a keyed digest of some strings, which can't be made or checked without the
        key."""
        message = "\0".join(parts).encode(errors="backslashreplace")
        return hmac.digest(self.key, message, "sha256").hex()[:24]

    def reporter(self, platform: str, name: str) -> str:
        """Returns the pseudonym of a name on a platform, whatever the name's case and spaces."""
        digest = self.digest("reporter", platform, _folded(name))
        return self.spellings.get(digest, digest)

    def candidates(self, platform: str, name: str) -> list[str]:
        """Returns each pseudonym that a name may have had, starting with today's digest of it.

        There are several, because format 1 made a pseudonym of each exact spelling.
        """
        plain = " ".join(name.split())
        usual = (plain, plain.lower(), plain.title(), plain.capitalize(), plain.upper())
        spelt = dict.fromkeys([_folded(name), name, *usual])
        digests = [self.digest("reporter", platform, spelling) for spelling in spelt]
        known = [self.spellings[digest] for digest in digests if digest in self.spellings]
        return list(dict.fromkeys(digests + known))

    def link_old_spellings(self, store: Store, reporters: Iterable[Reporter]) -> None:
        """Links these names to the pseudonyms that format 1 gave them, and commits the links.

        If one person had two pseudonyms, under two spellings, their stored reports all get one of
        them.
        """
        if not self.spellings:
            return
        before = dict(self.spellings)
        for reporter in dict.fromkeys(reporters):
            candidates = self.candidates(*reporter)
            known = [self.spellings[digest] for digest in candidates if digest in self.spellings]
            if known:
                self.spellings[candidates[0]] = known[0]
            if others := set(known) - set(known[:1]):
                self.spellings.update(
                    {
                        digest: known[0]
                        for digest, pseudonym in self.spellings.items()
                        if pseudonym in others
                    }
                )
        learnt = {
            digest: pseudonym
            for digest, pseudonym in self.spellings.items()
            if before.get(digest) != pseudonym
        }
        if not learnt:
            return
        rows = {
            SPELLINGS: SPELLINGS.rows(
                {"digest": digest, "reporter": pseudonym} for digest, pseudonym in learnt.items()
            )
        }
        if len(store.read(SUBMISSIONS, ["reporter"], among=("reporter", learnt.keys()))):
            stored = store.read(SUBMISSIONS)
            merged = [learnt.get(reporter, reporter) for reporter in stored["reporter"].to_pylist()]
            rows[SUBMISSIONS] = with_columns(stored, reporter=pa.array(merged, pa.string()))
        store.commit(rows, replacing=rows.keys() - {SPELLINGS})


def _folded(name: str) -> str:
    """Returns a name without its case and spaces, so that its spellings compare as equal."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _create_key(files: Files, name: str) -> None:
    """Writes a new random key, or raises `FileExistsError` if there is one already."""
    key = secrets.token_hex(32).encode()
    if not isinstance(files, DiskFiles):
        files.create(name, key)
        return
    # `files.create` won't do: only its owner may read the key, and its folder may be no store.
    with tempfile.NamedTemporaryFile(dir=files.folder("")) as aside:
        aside.write(key)
        aside.flush()
        os.fsync(aside.fileno())
        os.link(aside.name, files.root / name)
