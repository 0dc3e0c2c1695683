"""Read imports without a database, and create input files."""

import io
import zipfile

from corpus.text.ingest.pipeline import list_sources
from corpus.text.metadata import ImportOptions


def read_texts(*paths, **options):
    sources = list_sources(paths, ImportOptions(**options)).sources
    return {text.path: text for source in sources for text in source.read()}


def get_authors(text):
    return [claim.author for claim in text.description.claims]


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def create_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
