"""Write the bytecode of the modules that Wordprint imports, after `pip install --no-compile`.

pip would compile every module of every dependency, most of which are never imported.
"""

import os
import pkgutil
import sys
from importlib import import_module
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import django

PACKAGES = ("accounts", "corpus", "analysis", "api", "wordprint")
# These import an optional extra, or run the command line.
SKIPPED_MODULES = ("corpus.text.language_model.", "wordprint.__main__")


def _can_defer_import(importer: str | None, name: str, fromlist: tuple[str, ...] | None) -> bool:
    """Resolve the project's lazy imports at once, except those of libraries not installed."""
    is_project = (importer or "").partition(".")[0] in PACKAGES
    is_installed = is_project and find_spec(name.partition(".")[0])
    return not is_installed or name.startswith(SKIPPED_MODULES)


def import_modules() -> None:
    sys.dont_write_bytecode = False
    sys.set_lazy_imports_filter(_can_defer_import)
    django.setup()
    for package in PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not module.name.startswith(SKIPPED_MODULES):
                import_module(module.name)


if __name__ == "__main__":
    with TemporaryDirectory() as home:  # the settings would create the user's data directory
        os.environ.update(WORDPRINT_HOME=home, DJANGO_SETTINGS_MODULE="wordprint.settings")
        import_modules()
