"""The production settings, with a temporary data directory."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

# Downloaded models are large, so they persist between test runs.
os.environ.setdefault("WORDPRINT_MODELS", str(Path(tempfile.gettempdir()) / "wordprint-models"))
os.environ["WORDPRINT_HOME"] = tempfile.mkdtemp(prefix="wordprint-test-")
atexit.register(shutil.rmtree, os.environ["WORDPRINT_HOME"], ignore_errors=True)

from wordprint.settings import *  # noqa: E402, F403
from wordprint.settings import DATABASES, HOME  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# A heartbeat uses a separate connection, which cannot read a test's uncommitted transaction.
HEARTBEAT_SECONDS = 3600
WHITENOISE_AUTOREFRESH = True  # avoids a scan of the static files for each test client
API_REQUESTS_PER_MINUTE = 0  # the counts would carry over from test to test
