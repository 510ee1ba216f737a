"""Checks of a study as a whole."""

from ...inputs.setting import Setting
from ...statistics.analysis import Analysis
from ...statistics.comparisons import Comparison
from ...statistics.pairs import baseline_rows
from ...wording import grouped, grouped_names, joined, listed
from .phrases import describe_settings


def partial(analysis: Analysis) -> str | None:
    if not analysis.partial:
        return None
    return "This report is partial: the study has not finished, and its figures will change."


def synthetic(analysis: Analysis) -> str | None:
    settings = analysis.sources.settings
    made = [n for n, info in settings.items() if info and info.corpus and info.corpus.synthetic]
    made += [n for n, own in analysis.sources.transfers.items() if own in made and n not in made]
    if not made:
        return None
    if len(made) == len(settings) and len(analysis.sources.corpora) == 1:
        return "The corpus is synthetic: these scores say nothing about real discourse."
    return (
        f"Synthetic data is trained or tested on in {listed(made)}: those scores, and any mean "
        "that includes them, say nothing about real discourse."
    )


def left_out(analysis: Analysis) -> str | None:
    if not analysis.left_out:
        return None
    text = (
        f"This report leaves out {listed(analysis.left_out, 12)}. Holm's correction covers only "
        "the rows shown, so if you chose them by their test scores, the verdicts are optimistic."
    )
    if analysis.replaced_baseline:
        text += (
            f" The study's baseline, {analysis.replaced_baseline}, is not shown, so "
            f"{analysis.baseline} takes its place."
        )
    return text


def repeated_looks(analysis: Analysis) -> str:
    """List repeated looks, such as `2 looks at b against a`. Empty if there were none."""

    def describe(setting: Setting) -> str:
        rows = (*analysis.rows_in(setting.name, Comparison), *analysis.ablations_in(setting.name))
        own = (row for row in rows if row.looks > 1)
        pairs = grouped_names((row.looks, f"{row.model} against {row.baseline}") for row in own)
        return joined(f"{n} looks at {listed(names, 5)}" for n, names in pairs.items())

    means = (mean for mean in analysis.overall if mean.looks > 1)
    overall = grouped((mean.looks, f"{mean.model} against {mean.baseline}") for mean in means)
    each = (f"{n} looks at the overall verdict on {listed(on, 5)}" for n, on in overall.items())
    return "; ".join(filter(None, [describe_settings(analysis, describe), *each]))


def looks(analysis: Analysis) -> str | None:
    found = repeated_looks(analysis)
    return found and (
        f"The study was extended after it had shown test scores: {found}. Adding trials, seeds "
        "or repeats counts as another look, and so does adding a corpus after the overall verdict "
        "was seen. For those verdicts, Holm p times the number of looks must be below 0.05."
    )


def target_labels(analysis: Analysis) -> str | None:
    models = analysis.sources.models.values()
    selected = listed(dict.fromkeys(info.group for info in models if info.selected_on_target))
    return selected and (
        f"Target labels were used for selection: {selected} never trained on implicit "
        "labels, but labelled implicit dev data chose the epoch and the parameters. For a fully "
        "unsupervised result, set selection to source-dev."
    )


def mixed_selection(analysis: Analysis) -> str | None:
    models = (model for part in analysis.sources.parts for model in part.models)
    rules = grouped_names((model.name, model.selection) for model in models if model.selection)
    unlike = listed(name for name, used in rules.items() if len(used) > 1)
    return unlike and (
        f"{unlike} used target-dev selection in some settings and source-dev in others. The "
        "tables mark the whole row as selected on target labels."
    )


def mixed_environments(analysis: Analysis) -> str | None:
    versions = grouped_names(pair for r in analysis.sources.runs for pair in r.environment.items())
    mixed = listed(f"{k} ({listed(sorted(v))})" for k, v in sorted(versions.items()) if len(v) > 1)
    return mixed and f"The runs did not all share one environment: {mixed}."


def uncompared(analysis: Analysis) -> str | None:
    if analysis.all_pairs or analysis.baseline is None:
        return None
    bases = baseline_rows(analysis.sources.models, analysis.baseline)

    def alone(setting: Setting) -> str:
        compared = {row.model for row in analysis.rows_in(setting.name, Comparison)}
        return listed((name for name in setting.models if name not in {*compared, *bases}), 8)

    found = describe_settings(analysis, alone)
    return found and (
        f"The baseline {analysis.baseline} has no row to compare with {found}. Choose another "
        "with --baseline, or use --all-pairs."
    )
