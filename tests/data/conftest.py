from pathlib import Path

import pytest
import yaml

from tsbench.data.reading import read_file

CONF = Path(__file__).parents[2] / "conf" / "dataset"


@pytest.fixture(scope="session")
def keywords():
    """The keywords in a dataset's YAML file."""

    def load(name):
        settings = yaml.safe_load((CONF / f"{name}.yaml").read_text())
        return {key: value for key, value in settings.items() if not key.startswith("_")}

    return load


@pytest.fixture(scope="session")
def read_panel(keywords):
    defaults = keywords("file")
    return lambda path, **options: read_file(**{**defaults, "path": str(path), **options})


@pytest.fixture(scope="session")
def read_path(read_panel):
    return lambda path, **options: read_panel(path, **options).block()


@pytest.fixture
def read(read_path, tmp_path):
    """Save text or bytes as a file, and read that."""

    def save_and_read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_path(tmp_path / name, **options)

    return save_and_read
