"""`python -m benchmarks [--full] [TOPIC...]`: each topic beside its peers, as a Markdown table."""

from importlib import import_module

import click

TOPICS = ("terms", "mixture", "propagation", "morphing", "chain", "training")


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option("--full", is_flag=True, help="Add the large 3D sizes, whose peers are slow.")
def main(topics, full):
    modules = (import_module(f"benchmarks.{topic}") for topic in topics or TOPICS)
    print_table(row for module in modules for row in module.compare(full))


def print_table(rows):
    print("| Work | Data | Peer | Peer (s) | flowtell (s) | Ratio | Answers |")
    print("|---|---|---|--:|--:|--:|---|")
    for row in rows:
        times = f"{row.peer_seconds:.3g} | {row.our_seconds:.3g}"
        ratio = f"{row.peer_seconds / row.our_seconds:.1f}x"
        cells = (row.work, row.data, row.peer, times, ratio, row.answers)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
