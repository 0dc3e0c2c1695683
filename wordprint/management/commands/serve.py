"""The `serve` command: the Waitress web server and its supervised workers."""

import gc
import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.template.loader import get_template
from django.urls import reverse
from waitress import create_server

from corpus.jobs.executor import enable_isolation
from corpus.management.base import WordprintCommand
from corpus.text.errors import InputError
from wordprint.worker import preload_methods, supervise_workers


def run_server(host: str, port: int, worker_count: int) -> None:
    """Serve until interrupted, and print the URL. `port=0` selects a free port."""
    if not 0 <= port < 2**16:
        raise InputError(
            f"--port={port} is out of range. Use a number from 0 to 65535.", code="invalid_value"
        )
    enable_isolation()
    application = get_wsgi_application()
    try:
        server = create_server(
            application,
            host=host,
            port=port,
            threads=8,
            max_request_body_size=2_200_000_000,
            **_get_proxy_options(),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error}. Try another --port or --host.",
            code="listen_failed",
        ) from None
    # A host name such as localhost may resolve to several addresses.
    host, port = (
        server.effective_listen[0]
        if hasattr(server, "effective_listen")
        else (server.effective_host, server.effective_port)
    )
    with supervise_workers(worker_count):
        _warm_up()
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}{reverse('admin:index')}"
        print(f"Wordprint is at {url} (Ctrl-C stops it).", file=sys.stderr, flush=True)
        server.run()


def _warm_up() -> None:
    """Load what the first requests would otherwise wait for: views, templates and methods."""
    for _ in preload_methods():
        pass
    reverse("admin:index")
    for name in ("admin/login.html", "admin/base_site.html", "admin/base.html"):
        get_template(name)
    gc.freeze()  # later collections skip these objects


def _get_proxy_options() -> dict[str, Any]:
    """Trust forwarded scheme and client address headers from the configured proxy only."""
    if not settings.PUBLIC_URL.hostname:
        return {}
    return {
        "trusted_proxy": os.environ.get("WORDPRINT_PROXY", "127.0.0.1"),
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }


class Command(WordprintCommand):
    help = "Start the web server and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, default=8000, metavar="N", help="0 selects a free port"
        )
        parser.add_argument("--host", default="127.0.0.1", help="default: the loopback interface")
        parser.add_argument(
            "--workers", type=int, default=2, metavar="N", help="for runs; 0 for no worker at all"
        )

    def build_output(self, **options: Any) -> dict[str, Any]:
        run_server(options["host"], options["port"], options["workers"])
        return {"stopped": True}

    def format_output(self, output: dict[str, Any]) -> list[str]:
        return ["Stopped."]
