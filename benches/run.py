"""Measures rakelight, and rewrites the marked tables of docs/figures.md.

python benches/run.py [TABLE ...] [--data CAPTURE ...]

Without names, it measures the tables that the page has. The others are only printed: kernels, pipelines,
recognition, loading, overhead, stages and survey, and with --data, held_out, segmenters and turned_halves.
Use an idle machine.
"""

import argparse
import os
import re
import sys
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main():
    for pinned in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # set on some machines, and they slow the peers
        os.environ.pop(pinned, None)
    sys.path.append(str(ROOT / "tests"))
    import interfaces
    import kernels
    import network
    import pipelines
    import production
    import quality
    import rakelight as rl
    import scaling
    import stages
    import survey
    import watch

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*")
    parser.add_argument(
        "--data", nargs="+", type=Path, default=[], help="captures of 256 pixels or more, with many lights"
    )
    arguments = parser.parse_args()
    jobs = [kernels.kernels, pipelines.pipelines, pipelines.recognition, production.sizes, production.memory]
    jobs += [production.loading, production.commands, production.overhead, quality.honesty, survey.survey]
    jobs += [network.encoder, network.scenes, stages.stages, interfaces.interfaces, watch.watch]
    jobs += [scaling.threads, scaling.large]
    tables = {job.__name__: job for job in jobs}
    if real := {path.name: rl.load_capture(path) for path in arguments.data}:
        flat = {name: capture for name, capture in real.items() if capture.mask is None}
        tables["held_out"] = partial(quality.held_out, real)
        tables |= {job.__name__: partial(job, flat) for job in (quality.segmenters, quality.turned_halves)}
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"no table {', '.join(unknown)}; choose from {', '.join(tables)}")
    page = ROOT / "docs/figures.md"
    in_page = [name for name in tables if f"<!-- {name} -->" in page.read_text("utf-8")]
    for name in arguments.tables or in_page:
        print(f"\n{name}\n{(text := tables[name]())}", flush=True)
        marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.S)
        page.write_text(
            marked.sub(lambda match: f"{match[1]}{text}\n{match[2]}", page.read_text("utf-8")), "utf-8"
        )


if __name__ == "__main__":
    main()
