import pytest

from wscore.tabular.options import ReadOptions
from wscore.tabular.reading import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "upload [1]"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, "clients", ReadOptions(**options), tmp_path)

    return read
