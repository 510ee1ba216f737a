"""The commands `models`, `train` and `predict`."""

import json as jsonlib
import logging
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ... import harness
from ..errors import InputError
from ..system.atomic_write import write_whole
from . import options
from .printing import json_lines, print_json, print_table

log = logging.getLogger("discotune")

Device = Annotated[
    Literal["cpu", "cuda"] | None,
    Option(help="By default, a Hugging Face model takes a GPU if there is one."),
]


def models(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[MODEL]...", help="Show the parameters of these models."),
    ] = None,
    json: options.Json = False,
) -> None:
    """List the models, or a model's parameters and default search space."""
    described = harness.describe_models(*names or ())
    if json:
        print_json(described)
    elif not names:
        rows = [["model", "what it is", "searched by default"]]
        for model in described:
            searched = [key for key, value in model["parameters"].items() if value["space"]]
            rows.append([model["name"], model["summary"], ", ".join(searched)])
        print_table(rows)
    else:
        for model in described:
            print(f"{model['name']}: {model['summary']}\n")
            rows = [["parameter", "default", "default space", ""]]
            for key, value in model["parameters"].items():
                space = jsonlib.dumps(value["space"]).replace('"', "") if value["space"] else ""
                rows.append([key, jsonlib.dumps(value["default"]), space, value["description"]])
            print_table(rows)
            print()


def train(
    model: Annotated[str, Argument(help="A built-in model, file.py:NAME, or script.")],
    data: Annotated[str, Option(metavar="PATH", help="The corpus to train on.")],
    command: Annotated[
        list[str] | None,
        Argument(metavar="[-- WORD...]", help="The command, if the model is script."),
    ] = None,
    task: options.Task = None,
    setting: options.Setting = None,
    seed: Annotated[int, Option(help="The random seed.")] = 0,
    threads: Annotated[int, Option(help="The number of CPU threads.")] = 1,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set a parameter. Repeatable.")
    ] = None,
    metric: options.Metric = None,
    scoring: Annotated[Literal["any", "first"], Option(help="Which gold senses count.")] = "any",
    device: Device = None,
    json: options.Json = False,
    column: options.Column = None,
    relations: options.Relations = None,
    cut_connectives: options.CutConnectives = None,
    feature: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Give this column to the model. Repeatable."),
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Train one model once, in this process, without Ray.

    It trains on the setting's first fold, and --metric chooses the best epoch on dev.
    """
    from ...reports.scales import scale_of

    if command and model != "script":
        raise InputError(f"unexpected {command[0]!r}. Only the model `script` takes a command.")
    params: dict[str, Any] = {"command": command} if command else {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in lr=1e-3, not {assignment!r}.")
        params[key.strip()] = value.strip()
    result = harness.train(
        model,
        data,
        setting=setting,
        seed=seed,
        threads=threads,
        params=params,
        metric=metric,
        scoring=scoring,
        device=device,
        features=feature or (),
        encoding=encoding,
        **options.corpus_keywords(task, column, relations, cut_connectives),
    )
    if json:
        print_json(result)
        return
    corpus = result["corpus"] + (" (synthetic)" if result["synthetic"] else "")
    scored = f" on {result['relations']} relations" * (result["relations"] != "implicit")
    print(f"{model} on {corpus}, {result['task']}{scored}, {result['setting']}, seed {seed}\n")
    scores = [
        [part, *(scale_of(name).score(value) for name, value in result[part].items())]
        for part in ("dev", "test")
    ]
    print_table([["", *result["dev"]], *scores])
    for key, note in result["notes"].items():
        log.info(f"{key}: {note}")


def predict(
    folder: options.Folder,
    file: Annotated[Path, Argument(help="A table with the columns arg1 and arg2.")],
    model: Annotated[
        str | None, Option(help="By default, the one with the best dev score.")
    ] = None,
    setting: options.Setting = None,
    explain: Annotated[
        bool, Option("--explain", help="Add explanations, such as the connective and attention.")
    ] = False,
    heat_maps: Annotated[
        Path | None, Option(metavar="DIR", help="Save each pair's attention as a picture.")
    ] = None,
    code: Annotated[
        str | None, Option(metavar="FILE.py:CLASS", help="Your model's code, if it has moved.")
    ] = None,
    encoding: options.Encoding = None,
    repeat: Annotated[int | None, Option(help="By default, the one that is best on dev.")] = None,
    column: options.Column = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="The file of word vectors, if it has moved.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="FOLDER", help="An adapter's pretrained model, if it has moved.")
    ] = None,
    device: Device = None,
) -> None:
    """Label new argument pairs with a study's best model, and print JSON Lines.

    The default setting is the study's first.
    """
    frame = harness.predict(
        folder,
        file,
        model=model,
        setting=setting,
        explain=explain or heat_maps is not None,
        code=code,
        encoding=encoding,
        repeat=repeat,
        vectors=vectors,
        encoder=encoder,
        device=device,
        columns=options.column_names(column),
    )
    used = frame.attrs
    run = f"seed {used['seed']}" + (f" of repeat {used['repeat']}" if used["repeat"] else "")
    log.info(f"Using {used['model']}, {run}, trained under {used['setting']}.")
    records = []
    for row in frame.to_dict("records"):
        shares = {str(key)[2:]: row.pop(key) for key in list(row) if str(key).startswith("p:")}
        records.append({**row, "probabilities": shares})
    if heat_maps is not None:
        sources = [folder, file, vectors]
        _save_heat_maps(list(frame["explanation"]), heat_maps, used["model"], sources)
    print(json_lines(records), end="")


def _save_heat_maps(
    explanations: list[dict[str, Any]], folder: Path, model: str, sources: list[Path | None]
) -> None:
    from ...reports.plots.attention import heat_map
    from ..api.overwrite_guard import refuse_overwriting

    if not all("attention" in explanation for explanation in explanations):
        raise InputError(f"{model} has no attention to draw; --heat-maps is for seq2seq.")
    # Files are named by position, because an id need not be a safe file name.
    paths = [folder / f"pair-{number + 1}.png" for number in range(len(explanations))]
    refuse_overwriting(paths, sources)
    for path, explanation in zip(paths, explanations, strict=True):
        write_whole(path, heat_map(explanation["attention"]))
