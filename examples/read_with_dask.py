"""Read an archive of pictures on a Dask cluster, and print a JSON line for each.

pip install "dask[distributed]"
python examples/read_with_dask.py FOLDER [tcp://scheduler:8786]

With no scheduler it starts two workers on this machine. Every worker needs lpr-edge, and the
archive at the same path. Start them with `dask worker --nworkers CORES --nthreads 1`.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from distributed import Client, LocalCluster, as_completed

from lpr import ImageError, PlateReader

SUFFIXES = {".jpg", ".jpeg", ".png"}
AT_A_TIME = 32
"""Pictures in a task: enough work that scheduling it costs little."""


def read_all(reader: PlateReader, paths: list[Path]) -> list[dict]:
    lines = []
    for path in paths:
        try:
            lines.append({"source": str(path), "plates": [asdict(p) for p in reader.read(path)]})
        except ImageError as error:
            lines.append({"source": str(path), "error": str(error)})
    return lines


def main(folder: str, scheduler: str | None = None) -> None:
    paths = sorted(p for p in Path(folder).resolve().rglob("*") if p.suffix.lower() in SUFFIXES)
    shares = [paths[start : start + AT_A_TIME] for start in range(0, len(paths), AT_A_TIME)]
    cluster = scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with Client(cluster) as client:
        # A reader's pickle holds its settings and no weights. Each worker opens it once.
        reader = client.scatter(PlateReader(), broadcast=True)
        for done in as_completed(client.map(read_all, [reader] * len(shares), shares)):
            for line in done.result():
                print(json.dumps(line))
        print(f"{len(paths)} pictures on {len(client.nthreads())} workers", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
