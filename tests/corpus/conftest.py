import pytest
from django.test import Client

from accounts.models import User
from corpus.models import Corpus, Work
from tests.support.fixtures import run_command

METADATA = """file,author,title,date,genre,status,Edition
a.txt,Ash,Alder,1850,tale,,first
b.txt,Ash,Bramble,1860,letter,,second
c.txt,Birch,<b>Clover</b>,c. 1870,tale,,first
d.txt,Ash; Birch,Dock,,tale,disputed,
"""
TEXTS = {
    "a.txt": "The cat sat on the mat.",
    "b.txt": "Extraordinarily protracted deliberations continued.",
    "c.txt": "It is a dog, and it is not a cat.",
    "d.txt": "Nobody knows whose words these are.",
}


@pytest.fixture
def source_directory(tmp_path):
    source_directory = tmp_path / "four"
    source_directory.mkdir()
    for name, text in (TEXTS | {"metadata.csv": METADATA}).items():
        (source_directory / name).write_text(text)
    return source_directory


@pytest.fixture
def login(db):
    def create_client(name, role="curator"):
        client = Client()
        client.user, _ = User.objects.get_or_create(username=name, role=role)
        client.force_login(client.user)
        return client

    return create_client


@pytest.fixture
def curator(login):
    return login("curator")


@pytest.fixture
def corpus(curator, source_directory):
    """The curator's private corpus "four", with four short works."""
    run_command("import", source_directory, "--corpus", "four")
    Corpus.objects.update(owner=curator.user)
    return Corpus.objects.get()


@pytest.fixture
def works(corpus):
    """The corpus's works, keyed by the first letter of their path."""
    return {work.path[0]: work for work in Work.objects.all()}
