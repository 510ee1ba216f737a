"""Answer the questions of claims.yaml by the studies and exported results in questions/."""

from pathlib import Path

from claims import PLAN, Claim, judged, report as benchmark_report, result_cells
from inputs import HERE, place_of, table

from discotune.harness import compare
from discotune.harness.references.reference_file import read_parts
from discotune.harness.study.study_file import Overrides, load_study
from discotune.reports import Report
from discotune.reports.scales import scale_of
from discotune.reports.wording import MISSING

FOLDER = HERE / "questions"


def exported_files(name: str) -> list[Path]:
    """Return a study's exported pieces. Without any, its rows are in `reference:benchmark`."""
    return sorted(FOLDER.glob(f"{name}*.json.gz"))


def report_of(name: str, pair: list[str]) -> Report | None:
    """Compare two models of a study with the first of them. None unless both have been run."""
    study = load_study(FOLDER / f"{name}.yaml", Overrides()).study
    if not (files := exported_files(name)):
        return benchmark_report(str(study.task), study.corpora, pair, study.margin)
    done = {own.model.name for file in files for part in read_parts(file) for own in part.models}
    if not done.issuperset(pair):
        return None
    data = [place_of(corpus.path) for corpus in study.corpora.values()]
    return compare(*files, data=data, models=pair, baseline=pair[0], margin=study.margin)


def answer(text: str, name: str, model: str, baseline: str) -> tuple[Claim, list[str]]:
    """Return one question's comparison, and the two models' mean scores over the corpora."""
    text = f"[{text}](results/questions/{name}.yaml)"
    if (found := report_of(name, [baseline, model])) is None:
        return Claim(text, model, baseline, "", None), [MISSING] * 2
    row = (found.overall if len(found.comparisons) > 1 else found.comparisons).iloc[0]
    means = found.summary.groupby("model")["mean"].mean()
    scores = [scale_of(row.metric).score(means[own]) for own in (model, baseline)]
    return Claim(text, model, baseline, "", row), scores


def questions_table() -> str:
    claims, scores = zip(*(answer(*question) for question in PLAN["questions"]), strict=True)
    rows = [
        [claim.title, ", ".join(own), *result_cells(claim)]
        for claim, own in zip(judged(claims), scores, strict=True)
    ]
    return table(["Question", "Scores", "Difference", "Detectable", "Holm p", "Verdict"], rows)
