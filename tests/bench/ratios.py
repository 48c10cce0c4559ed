"""Althing against the better of the others, as a table and as a plot."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from report import print_table


class Measure(NamedTuple):
    label: str
    more_is_better: bool = False
    # If not, etcd alone is the yardstick.
    has_zookeeper: bool = True


MEASURES = {
    "writes": Measure("Writes a second", more_is_better=True),
    "write_p99": Measure("Their p99"),
    "reads": Measure("Linearizable reads a second", True, False),
    "one_write": Measure("One write, p50"),
    "kill": Measure("Next write after kill -9"),
    "stop": Measure("Next write after SIGSTOP"),
    "cold_start": Measure("Cold start to first write"),
    "idle_memory": Measure("Idle memory", has_zookeeper=False),
    "idle_cpu": Measure("Idle CPU", has_zookeeper=False),
}

# By the system's title, and then by measure.
Headlines = dict[str, dict[str, float]]


def print_ratios(own: dict[str, float], others: Headlines) -> None:
    against, ratios = {}, {}
    for key, measure in MEASURES.items():
        rivals = {title: figures[key] for title, figures in others.items()
                  if measure.has_zookeeper or title.startswith("etcd")}
        if rivals:
            best = (max if measure.more_is_better else min)(
                rivals, key=rivals.__getitem__)
            against[measure.label] = best
            ratios[measure.label] = f"{own[key] / rivals[best]:.3g}×"
    print_table("Measure", {"Against": against, "Althing": ratios})


def plot(headlines: Headlines, path: Path) -> None:
    units = {"writes": "", "reads": "", "write_p99": "ms", "one_write": "ms",
             "kill": "ms", "stop": "ms", "cold_start": "ms",
             "idle_memory": "MiB", "idle_cpu": "% of a core"}
    script = [
        "set terminal svg size 960,520 font 'sans,13' background 'white'",
        "set multiplot layout 3,3", "unset key", "unset xtics",
        "set border 2", "set ytics scale 0", "set lmargin 17",
        "set style fill solid noborder",
        f"set yrange [{len(headlines) - 0.4}:-0.6]"]
    for key, unit in units.items():
        bars = {title: own[key] for title, own in headlines.items()
                if key in own}
        title = MEASURES[key].label.replace("Their", "Writes under load,")
        script += [
            "$bars << END",
            *(f'{row} {value} "{name}" "{value:,.{0 if value >= 10 else 2}f}" '
              f"{0x2563EB if name.startswith('Althing') else 0x9CA3AF}"
              for row, (name, value) in enumerate(bars.items())),
            "END",
            f"set title '{title}{f' ({unit})' if unit else ''}' offset -5,0",
            f"set xrange [0:{1.45 * max(bars.values())}]",
            "plot $bars using ($2/2):1:($2/2):(0.35):5:ytic(3) with boxxyerror"
            " lc rgb variable, '' using 2:1:4 with labels left offset 0.5,0"]
    path.write_bytes(subprocess.run(
        ["gnuplot"], input="\n".join([*script, "unset multiplot\n"]).encode(),
        stdout=subprocess.PIPE, check=True, timeout=60).stdout)
