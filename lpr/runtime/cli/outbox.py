"""lpr-outbox."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import click

from lpr.runtime.cli.options import Command, outbox_option
from lpr.runtime.errors import DataError
from lpr.runtime.events.outbox_file import OutboxFile
from lpr.runtime.events.outbox_folder import default_folder, outbox_files
from lpr.runtime.io.tables import format_table, printable

_LOCK_WAIT = 10.0
"""Seconds. The process that owns an outbox holds it for milliseconds at a time."""


@click.command(cls=Command)
@outbox_option
@click.option(
    "--resend", is_flag=True, help="Put the events that were set aside back in the queue."
)
def main(outbox: Path | None, resend: bool) -> None:
    """Count the events that wait for each receiver, or were set aside.

    lpr-read or the site may be running. If so, it sends what is put back within seconds.
    """
    folder = outbox or default_folder()
    if not (paths := outbox_files(folder)):
        raise DataError(f"{folder}: no outbox here; give lpr-read's --outbox, or a site's data")
    rows, failed = [], False
    for path in paths:
        try:
            with closing(OutboxFile(path, _LOCK_WAIT)) as file:
                if resend and (count := file.requeue()):
                    click.echo(f"{path.name}: {count} events are put back", err=True)
                counts = {None: 0} | file.counts()
        except (sqlite3.Error, OSError, DataError) as error:
            failed = True
            click.echo(f"{path.name}: {error}", err=True)
            continue
        for refusal, count in counts.items():
            state = f"set aside, since {printable(refusal)}" if refusal else "waiting"
            rows.append((path.name, count, state))
    click.echo(format_table(("outbox", "events", "state"), rows))
    sys.exit(1 if failed else 0)
