import tomllib
from types import SimpleNamespace

import pytest

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.surveillance.regions.gazetteer import Gazetteer
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.user_tables.reference_data import READERS
from bitesurv.surveillance.user_tables.table_reader import TableReader
from bitesurv.taxonomy import Diseases, Taxonomy


class Tables:
    """Reads a user's table against the bundled regions."""

    def __init__(self, folder):
        self.file, self.settings = folder / "table", Settings()
        self.gazetteer = Gazetteer(world_regions(), self.settings.surveillance.regions)
        self.diseases = Diseases((), Taxonomy.bundled())

    def read(self, name, content, **options):
        self.file.write_bytes(content.encode() if isinstance(content, str) else content)
        tables = {name: {"file": self.file} | options}
        source = Settings(surveillance={"tables": tables}).surveillance.tables.source(name)
        said = []
        reader = TableReader(
            self.gazetteer, self.diseases, self.settings.intake, said.append, said.append
        )
        rows = READERS[name](reader, source).to_pylist()
        return SimpleNamespace(rows=rows, said="\n".join(said))

    def read_as_advised(self, name, content, named):
        """Expects a refusal that holds `named`, and reads the table as its last line says."""
        with pytest.raises(InputError, match=named) as refusal:
            self.read(name, content)
        return self.read(name, content, **tomllib.loads(str(refusal.value).splitlines()[-1])[name])


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    return Tables(tmp_path_factory.mktemp("tables"))
