"""Read DiscoGeM 1.0: the majority sense of each item, and the split from a file beside it.

Its "wide" tables, such as the question-answer annotations, give each item a distribution.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...errors import InputError, unknown
from ...tables.columns import Columns
from ...tables.text_file import file_start
from ..collector import Collector
from ..corpus import split_named, tidy
from ..credits import DISCOGEM, DISCOGEM_QA
from ..relation import normalised
from .context import Context, Passages
from .distributions import Label, LabelError, weighted_labels
from .label_columns import warn_of_ties, with_location
from .own_table import load_table

ITEMS = "DiscoGeMcorpus_annotations_nonwide.csv"
SPLITS = "DiscoGeMcorpus_datasplits.csv"
_NEEDED = ("Relation", "Genre", "Datasource", "Itemid", "SemClass", "Arg1_RawText", "Arg2_RawText")
_WIDE = ("itemid", "datasource", "genre", "majority_softlabel", "arg1", "arg2")


def _both(role: str) -> tuple[str, str]:
    return f"Arg1-as-{role}", f"Arg2-as-{role}"


# The corpus names only the leaf of the PDTB-3 hierarchy.
_LEAVES = {
    "Temporal": ("Synchronous",),
    "Temporal.Asynchronous": ("Precedence", "Succession"),
    "Contingency.Cause": ("Reason", "Result"),
    "Contingency.Condition": _both("cond"),
    "Contingency.Negative-condition": _both("negcond"),
    "Contingency.Purpose": _both("goal"),
    "Comparison": ("Contrast", "Similarity"),
    "Comparison.Concession": _both("denier"),
    "Expansion": ("Conjunction", "Disjunction", "Equivalence"),
    "Expansion.Exception": _both("excpt"),
    "Expansion.Instantiation": _both("instance"),
    "Expansion.Level-of-detail": _both("detail"),
    "Expansion.Manner": _both("manner"),
    "Expansion.Substitution": _both("subst"),
}
_SENSES = {leaf.lower(): f"{above}.{leaf}" for above, own in _LEAVES.items() for leaf in own}


def matches(file: Path) -> bool:
    if file.suffix.lower() not in (".csv", ".tsv"):
        return False
    return file.name == ITEMS or any(
        all(name.lower().encode() in line for name in names)
        for line in file_start(file, 8192).lower().splitlines()
        for names in (_NEEDED, _WIDE)
    )


def read(files: Sequence[Path], out: Collector) -> None:
    # The repository also holds items of the PDTB, and labels that were made in another way.
    file, *others = [file for file in files if file.name == ITEMS] or files
    if all(map(_is_wide, (file, *others))):
        _read_wide((file, *others), out)
        return
    if others:
        raise InputError(f"{file} and {others[0]} both hold DiscoGeM's items. Pass one of them.")
    out.credit = DISCOGEM
    items = load_table(file, Columns(_NEEDED), out.options.encoding)
    for name in ("Itemid", "Datasource"):
        if (empty := items[name] == "").any():
            raise InputError(f"{file}, line {empty.idxmax()}: {name!r} is empty.")
    if (again := items["Itemid"].duplicated()).any():
        raise InputError(f"{file}, line {again.idxmax()}: this Itemid is on an earlier line too.")
    about = _splits(file.with_name(SPLITS), out)
    around = _contexts(items[["Itemid", "Datasource", *_NEEDED[-2:]]].itertuples(index=False))
    for line, kind, genre, source, item, leaf, arg1, arg2 in items.itertuples(name=None):
        split, language = about.get(item, (None, ""))
        if about and split is None:
            out.note(f"{SPLITS} omits an item, so the official split leaves it out", item)
        out.add(
            file,
            line,
            id=tidy(item),
            doc=tidy(source),
            type=kind,
            arg1=arg1,
            arg2=arg2,
            connective="",
            senses=[_sense(leaf)],
            split=split,
            extra=(
                ("genre", genre),
                *([("orig_lang", language)] if language else []),
                *around[item],
            ),
        )


def _is_wide(file: Path) -> bool:
    head = file_start(file, 8192).lower()
    return b"majority_softlabel" in head and b"arg1_rawtext" not in head


def _read_wide(files: Sequence[Path], out: Collector) -> None:
    """Read one table for each genre. In a tie between senses, use the publishers' choice."""
    names = {"majority_softlabel": "distribution", "majoritylabel_sampled": "sampled"}
    columns = Columns(
        ("itemid", "datasource", "genre", "distribution", "arg1", "arg2"),
        ("sampled", "orig_lang"),
        names | {f"{name}_qa": role for name, role in names.items()},
    )
    is_qa = any("qa" in file.stem.lower().split("_") for file in files)
    out.credit = DISCOGEM_QA if is_qa else DISCOGEM
    seen, ties = set(), 0
    for file in files:
        table = load_table(file, columns, out.options.encoding)
        try:
            labels = weighted_labels(table["distribution"].unique().tolist(), certain=True)
        except LabelError as error:
            raise with_location(error, {file: table}) from None
        for name in ("arg1", "arg2"):
            table[name] = table[name].str.replace('\\"', '"')  # as R escapes a quotation mark
        around = _contexts(table[["itemid", "datasource", "arg1", "arg2"]].itertuples(index=False))
        for line, row in zip(table.index, table.to_dict("records"), strict=True):
            if not (row["itemid"] and row["datasource"]) or row["itemid"] in seen:
                raise InputError(
                    f"{file}, line {line}: each item needs a datasource, and an itemid that no "
                    "other row has. Pass a folder with one set of annotations."
                )
            seen.add(row["itemid"])
            weights = labels.get(row["distribution"], Label(())).distribution
            heaviest = [leaf for leaf, weight in weights if weight == weights[0][1]]
            if row.get("sampled") in heaviest:
                heaviest = [row["sampled"]]
            ties += len(heaviest) > 1
            about = ((name, row[name]) for name in ("genre", "orig_lang") if name in row)
            out.add(
                file,
                line,
                id=tidy(row["itemid"]),
                doc=tidy(row["datasource"]),
                type="implicit",
                arg1=row["arg1"],
                arg2=row["arg2"],
                connective="",
                senses=[_sense(leaf) for leaf in heaviest[:1]],
                extra=(*about, *around[row["itemid"]]),
                distribution=normalised((_sense(leaf), weight) for leaf, weight in weights),
            )
    warn_of_ties(ties, out)


def _contexts(items: Iterable[tuple[str, ...]]) -> dict[str, Context]:
    """Return the context of each (id, document, arg1, arg2), from the items that overlap it."""
    documents: defaultdict[str, Passages] = defaultdict(Passages)
    edges = [(item, doc, documents[doc].add(arg1, arg2)) for item, doc, arg1, arg2 in items]
    return {item: documents[doc].around(*sentences) for item, doc, sentences in edges}


def _sense(leaf: str) -> str:
    return _SENSES.get(leaf.lower(), leaf)


def _splits(file: Path, out: Collector) -> dict[str, tuple[str | None, str]]:
    """Return each item's part of the split, and its original language."""
    if not file.is_file():
        out.warn(f"{SPLITS} is not beside the items, so there is no official split.")
        return {}
    table = load_table(file, Columns(("itemid", "split"), ("orig_lang",)), out.options.encoding)
    about: dict[str, tuple[str | None, str]] = {}
    for line, item, written, *language in table.itertuples(name=None):
        if (part := split_named(written)) is None:
            problem = unknown("split", written[:40], ("train", "dev", "test"))
            raise InputError(f"{file}, line {line}: {problem}")
        if about.setdefault(item, (part, "".join(language)))[0] != part:
            raise InputError(f"{file}, line {line}: {item} is in two parts.")
    return about
