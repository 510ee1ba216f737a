"""Answer the questions of claims.yaml by the studies and exported results in questions/.

A study without an exported file has its rows in `reference:benchmark`.
"""

from claims import PLAN, Claim, judged, result_cells
from inputs import HERE, place_of, table

from discotune.harness import compare
from discotune.harness.references.reference_file import read_parts, read_reference
from discotune.harness.study.study_file import Overrides, load_study
from discotune.reports.scales import scale_of
from discotune.reports.wording import MISSING

FOLDER = HERE / "questions"


def answer(text: str, name: str, model: str, baseline: str) -> tuple[Claim, list[str]]:
    """Return one question's comparison, and the two models' mean scores over the corpora."""
    text = f"[{text}](results/questions/{name}.yaml)"
    files = sorted(FOLDER.glob(f"{name}*.json.gz"))  # a long study is run and exported in pieces
    parts = [part for file in files for part in read_parts(file)] or read_reference("benchmark")
    done = {own.model.name for part in parts for own in part.models}
    if not {model, baseline} <= done:
        return Claim(text, model, baseline, "", None), [MISSING] * 2
    study = load_study(FOLDER / f"{name}.yaml", Overrides()).study
    data = [place_of(corpus.path) for corpus in study.corpora.values()]
    pair, sources = [baseline, model], files or ["reference:benchmark"]
    found = compare(*sources, data=data, models=pair, baseline=baseline, margin=study.margin)
    row = (found.overall if len(data) > 1 else found.comparisons).iloc[0]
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
