"""Kill imports, commands, workers and servers at random times; count lost or duplicated data.

python -m benchmarks.kills [--postgres URL] [--kills N] [--seed N]
"""

from argparse import ArgumentParser
from itertools import cycle, islice

from tests.support.installation import (
    create_installation,
)
from tests.support.kills import KILL_TARGETS, KillTrial


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", default="", metavar="URL", help="also run on this server")
    parser.add_argument("--kills", type=int, default=50, help="on each database")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    errors = []
    for server_url in dict.fromkeys(["", options.postgres]):
        with create_installation(server_url) as installation:
            trial = KillTrial(installation, options.seed)
            for target in islice(cycle(KILL_TARGETS), options.kills):
                trial.kill_target(target)
            errors += (trial_errors := trial.find_errors())
        engine = "PostgreSQL" if server_url else "SQLite"
        print(f"{engine}: {options.kills} kills, {len(trial_errors)} errors")
        for (target, phase), count in sorted(trial.kill_counts.items()):
            print(f"  {target:10} {phase:8} {count}", flush=True)
    if errors:
        raise SystemExit("\n".join(errors))


if __name__ == "__main__":
    main()
