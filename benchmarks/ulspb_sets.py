"""Print a further set of ULSPB instances, for `memkeel bench ulspb --instances`. Each story comes in one variant.

python benchmarks/ulspb_sets.py NAME > instances.jsonl
"""

import sys
from pathlib import Path

from memkeel.bench.ulspb.conversations import VARIANTS, build
from memkeel.bench.ulspb.instance import as_json_lines

SETS = Path(__file__).resolve().parent / "data" / "ulspb"


def main(name: str) -> None:
    instances = build(str(SETS / name), seed=0)
    chosen = (each for each in instances if each.variant == VARIANTS[sum(map(ord, each.group)) % len(VARIANTS)])
    sys.stdout.buffer.write(as_json_lines(chosen))


if __name__ == "__main__":
    main(sys.argv[1])
