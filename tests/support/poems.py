"""Verse for tests: a public-domain stanza, and seeded blank verse with a set rate of endings."""

import zlib

import numpy as np

from corpus.text.document import create_text

GRAY = """The curfew tolls the knell of parting day,
The lowing herd wind slowly o'er the lea,
The ploughman homeward plods his weary way,
And leaves the world to darkness and to me."""
_NOUNS = "day night world heart king stone sword field ship crown wind rose bird hill cloud flame"
_TROCHEES = "garden morning mother shadow winter silence forest mountain"


def generate_verse(name, author, feminine_rate, line_count=90, **metadata):
    """Each line has one trochee. Only its position, last or not, depends on `feminine_rate`."""
    rng, lines = np.random.default_rng(zlib.crc32(name.encode())), []
    for _ in range(line_count):
        a, b, c, d = rng.choice(_NOUNS.split(), 4)
        trochee = rng.choice(_TROCHEES.split())
        if rng.random() < feminine_rate:
            lines.append(f"The {a} and {b} of {c} and {d} in {trochee}")
        else:
            lines.append(f"The {trochee} {a} of {b} and {c} in {d}")
    return create_text(name, ",\n".join(lines) + ".", author, language="en", **metadata)
