"""The commands `data stats`, `data export` and `data fetch`."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer

from ... import harness
from . import options
from .printing import print_json

app = Typer(help="Inspect, convert or download a corpus.", no_args_is_help=True)

Corpus = Annotated[str, Argument(metavar="PATH", help="A file, a folder, a corpus name or demo.")]
Format = Annotated[str | None, Option(help="The corpus format. By default it is detected.")]


@app.command()
def stats(
    path: Corpus,
    task: options.Task = None,
    setting: options.Setting = None,
    format: Format = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
    column: options.Column = None,
    relations: options.Relations = None,
    cut_connectives: options.CutConnectives = None,
) -> None:
    """Count a corpus's relations by split and class, and say which were skipped and why.

    If the setting has several folds, the first one is counted.
    """
    keywords = options.corpus_keywords(task, column, relations, cut_connectives)
    result = harness.data_stats(path, setting=setting, format=format, encoding=encoding, **keywords)
    if json:
        print_json(result.to_json())
    else:
        print(result.render())


@app.command()
def export(
    path: Corpus,
    format: Format = None,
    encoding: options.Encoding = None,
    task: options.Task = None,
    column: options.Column = None,
    relations: options.Relations = None,
    cut_connectives: options.CutConnectives = None,
) -> None:
    """Print every usable relation as JSON Lines."""
    keywords = options.corpus_keywords(task, column, relations, cut_connectives)
    for line in harness.export_relations(path, format=format, encoding=encoding, **keywords):
        print(line)


@app.command()
def fetch(
    name: Annotated[
        str, Argument(help="gdtb, ted-cdb, discogem, discogem-qa, ted-mdb or disrpt:CORPUS.")
    ],
) -> None:
    """Download a corpus to the cache, and print its folder."""
    fetched = harness.fetch_corpus(name)
    print(fetched.notice, file=sys.stderr)
    print(fetched.path)
