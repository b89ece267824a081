"""Runs the benchmarks that are named, or all of them, and prints rows of a table. Needs Linux."""

import argparse
from pathlib import Path

from benchmarks import cycles, delays, features, footprint

BENCHMARKS = {
    "cycles": cycles.compare,
    "hook": delays.by_hook,
    "polling": delays.by_polling,
    "allowance": delays.allowance,
    "accounts": delays.many_accounts,
    "marketplaces": delays.three_marketplaces,
    "shop": footprint.usual_shop,
    "idle": footprint.idle,
    "scale": footprint.scale,
    "features": features.each,
    "cold": features.cold_start,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--skus", type=int, default=100_000, help="for cycles and features")
parser.add_argument("--rounds", type=int, default=3, help="timed first pushes, for cycles")
parser.add_argument("--repeats", type=int, default=5, help="cycles after each first one")
parser.add_argument("--sample-every", type=float, default=0.1, help="seconds, for memory")
parser.add_argument("--sizes", type=int, nargs="+", default=[333, 100_000, 1_000_000])
parser.add_argument("--n8n", type=Path, help="the folder where n8n is installed")
parser.add_argument("--workflow", type=Path, help="n8n's workflow, which has the id `diff`")
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"no benchmark is called {', '.join(unknown)}")
if bool(options.n8n) != bool(options.workflow):
    parser.error("--n8n and --workflow go together")

for name in options.names or BENCHMARKS:
    BENCHMARKS[name](options)
