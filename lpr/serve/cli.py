"""lpr-serve."""

import atexit
import ipaddress
import logging
import os
import signal
import sys
import threading
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import cv2
from click.core import ParameterSource

from lpr.runtime import shutdown
from lpr.runtime.cli.options import EXISTING_FILE, Command, reader_options
from lpr.runtime.reader import PlateReader

if TYPE_CHECKING:
    from lpr.serve.site.site import Site

log = logging.getLogger(__name__)


def _parse_host(_context: click.Context, _option: click.Parameter, value: str) -> Any:
    try:
        return ipaddress.ip_address("127.0.0.1" if value == "localhost" else value)
    except ValueError as error:
        raise click.BadParameter("give an IP address; 0.0.0.0 is all of them") from error


@click.command(cls=Command, context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", callback=_parse_host, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, help="0 takes a free one.")
@click.option(
    "--token", envvar="LPR_TOKEN", show_envvar=True, help="What clients must send, to be served."
)
@click.option(
    "--workers",
    type=click.IntRange(1, 64),
    default=min(os.cpu_count() or 1, 4),
    help="Pictures read at once.",
)
@click.option("--site", "site_file", type=EXISTING_FILE, help="Run the cameras of this site file.")
@reader_options
def main(
    host: Any, port: int, token: str | None, workers: int, site_file: Path | None, **options: Any
) -> None:
    """Serve a web page and Plate Recognizer's HTTP API, and with --site run a whole site."""
    if not token and not host.is_loopback:
        raise click.UsageError(f"other machines can reach {host}, so set LPR_TOKEN or --token")

    from lpr.serve.access import Access
    from lpr.serve.app import create_app
    from lpr.serve.connections import open_server
    from lpr.serve.heap import return_large_blocks
    from lpr.serve.site.site import Site
    from lpr.serve.site.site_file import load_site

    settings = load_site(site_file) if site_file else None
    region_from = click.get_current_context().get_parameter_source("region")
    if settings and settings.region and region_from is ParameterSource.DEFAULT:
        options["region"] = settings.region
    return_large_blocks(for_a_site=settings is not None)
    cv2.setNumThreads(options["threads"] or 1)
    with (
        PlateReader(**options) as reader,
        Site(settings, reader) if settings else nullcontext() as site,
    ):
        app = create_app(reader, token, workers, site)
        name = f"[{host}]" if host.version == 6 else host
        try:
            server = open_server(app, Access(token), str(host), port, workers)
        except OSError as error:
            raise click.ClickException(
                f"cannot listen on {name}:{port}: {error.strerror}; give another --port or --host"
            ) from error
        log.info("Serving %r on http://%s:%s", reader, name, server.effective_port)
        if site:
            sys.exit(0 if _run_site(site, server) else 1)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        server.run()


def _run_site(site: "Site", server: Any) -> bool:
    """Until a signal, which ends it as it ends lpr-read. Returns whether nothing was lost."""
    from lpr.runtime.cli.watch import Stopper, report_losses, spooled_log

    with spooled_log(), Stopper(site.stop):
        with site:
            threading.Thread(target=server.run, name="server", daemon=True).start()
            site.run()
        failed = report_losses(site.losses)
    if shutdown.is_busy():
        # All is written and closed, and only a camera that does not answer would be waited for.
        atexit.register(os._exit, int(failed))
    return not failed
