"""Judge the claims of claims.yaml by `reference:benchmark`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inputs import CORPORA, HERE, shipped, table
from ruamel.yaml import YAML
from scipy.stats import t

from discotune.harness.references.report_input import results_of
from discotune.reports import Report, compare
from discotune.reports.plots import canvas
from discotune.reports.scales import PERCENT, scale_of
from discotune.reports.significance import ALPHA, holm
from discotune.reports.significance.base import detectable
from discotune.reports.wording import p_value

PLAN = YAML(typ="safe").load((HERE / "claims.yaml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Claim:
    text: str
    model: str
    baseline: str
    published: str
    overall: Any  # a row of `Report.overall` or `comparisons`, or None if it has not been run
    each: Sequence[float] = ()  # the difference on each corpus
    p_holm: float = 1.0
    verdict: str = "Not run"

    @property
    def title(self) -> str:
        return f"{self.text}: `{self.model}` \N{MINUS SIGN} `{self.baseline}`"


def report(
    task: str, corpora: Collection[str], models: Sequence[str], margin: float | None
) -> Report | None:
    """Compare the models with the first one. None unless all have been run on each corpus."""
    kept = []
    for match in map(shipped(task).get, corpora):
        finished = [e for e in match.part.models if e.model.name in models] if match else []
        if match is None or len(finished) < len(models):
            return None
        kept.append(replace(match, part=replace(match.part, models=finished)))
    results = results_of("reference:benchmark", kept)
    return compare([results], baseline=models[0], margin=margin)


def families() -> dict[str, list[Claim]]:
    return {family["title"]: list(judged(list(_claims(family)))) for family in PLAN["families"]}


def _claims(family: dict[str, Any]) -> Iterator[Claim]:
    for text, model, baseline, published in family["claims"]:
        found = report(family["task"], PLAN["corpora"], [baseline, model], PLAN["margin"])
        row, each = (found.overall.iloc[0], found.comparisons.difference) if found else (None, ())
        yield Claim(text, model, baseline, published, row, list(each))


def judged(claims: Sequence[Claim]) -> Iterator[Claim]:
    """Give each claim of one family its verdict, after Holm's correction."""
    rows = (claim.overall for claim in claims if claim.overall is not None)
    assert all((row.scope, row.looks) == ("methods", 1) for row in rows)
    differs, alike = (
        holm([1.0 if claim.overall is None else claim.overall[key] for claim in claims])
        for key in ("p", "p_equivalence")
    )
    for claim, p, p_alike in zip(claims, differs, alike, strict=True):
        if claim.overall is None:
            yield claim
        elif p < ALPHA:
            improves = scale_of(claim.overall.metric).improves(claim.overall.difference)
            verdict = "**Holds**" if improves else "**Reversed**"
            yield replace(claim, p_holm=p, verdict=verdict)
        else:
            verdict = "**Equivalent**" if p_alike < ALPHA else "Not resolved"
            yield replace(claim, p_holm=p, verdict=verdict)


def claim_cells(claim: Claim) -> list[str]:
    estimate, *verdict = result_cells(claim)
    each = [PERCENT.signed(own) for own in claim.each] or [""] * len(PLAN["corpora"])
    return [claim.title, claim.published, estimate, *each, *verdict]


def result_cells(claim: Claim) -> list[str]:
    """Return the estimate with its interval, the detectable difference, Holm's p and verdict."""
    if (row := claim.overall) is None:
        return ["", "", "", claim.verdict]
    scale = scale_of(row.metric)
    error = (row.ci_high - row.ci_low) / 2 / t.ppf(1 - ALPHA / 2, row.df)
    return [
        f"{scale.signed(row.difference)} {scale.interval(row.ci_low, row.ci_high)}",
        scale.score(detectable(error**2, row.df)),
        p_value(claim.p_holm),
        claim.verdict,
    ]


def claims_table(families: dict[str, list[Claim]]) -> str:
    header = ["Claim", "Published", "Here", *map(CORPORA.get, PLAN["corpora"])]
    header += ["Detectable", "Holm p", "Verdict"]
    rows = []
    for title, claims in families.items():
        rows += [[f"**{title}**"], *map(claim_cells, claims)]
    return table(header, rows)


def draw(claims: Sequence[Claim], path: Path) -> None:
    with canvas.file_style(""):
        names = [f"{claim.model} vs {claim.baseline}" for claim in claims]
        figure, axes = canvas.rows(names, "Mean difference (points)")
        axes.axvline(0, color=canvas.INK, linewidth=0.9)
        axes.axvspan(-PLAN["margin"], PLAN["margin"], color=canvas.BLUE, alpha=0.12, lw=0)
        for y, claim in enumerate(claims):
            row, fill = claim.overall, canvas.INK if "*" in claim.verdict else canvas.PAPER
            axes.plot([100 * row.ci_low, 100 * row.ci_high], [y, y], color=canvas.INK)
            axes.plot(100 * row.difference, y, "o", color=canvas.INK, mfc=fill, markersize=5.5)
        figure.savefig(path, dpi=200, bbox_inches="tight")
