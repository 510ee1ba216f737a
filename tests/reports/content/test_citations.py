"""The BibTeX, and what the methods text says of corpora and encoders."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from discotune.harness.corpora import credits
from discotune.models.registry import MODELS
from discotune.reports import compare
from discotune.reports.content import encoders, papers_to_cite
from discotune.reports.content.bibliography import cite, cite_in_text, works
from discotune.reports.content.methods import models, tuning
from discotune.reports.inputs.results import CorpusInfo

from ..synthetic import file, model_info, predictions, study

SKILLS = {"a": 0.5, "b": 0.7}
COMMIT = "0123456789abcdef0123456789abcdef01234567"


def keys(report):
    return set(re.findall(r"@\w+\{([\w-]+),", report.bibtex))


def with_encoder(encoder):
    return study(SKILLS, models=[model_info("a"), model_info("b", encoders=[encoder])])


def test_every_citation_names_one_work_and_no_other():
    tables = (papers_to_cite.CORPUS_PAPERS, encoders.FAMILIES, models.VECTOR_PAPERS)
    used = {key for table in (*tables, tuning.SEARCH_PAPERS) for key in table.values()}
    assert used | {key for own in papers_to_cite.PAPERS.values() for key in own} <= set(works())
    assert set(MODELS) >= papers_to_cite.USE_PYTORCH | papers_to_cite.USE_SCIKIT_LEARN
    for key in works():
        for words in (cite(key), cite_in_text(key)):
            assert [k for k, work in works().items() if work.is_cited_in(words)] == [key]


def test_a_study_cites_its_models_search_tests_and_libraries():
    source = study(dict.fromkeys(["adda", "seq2seq", "linear"], 0.5), settings={"cv": 3})
    report = compare([source])
    assert {key.split("-")[0] for key in keys(report)} == {
        *("huang", "tzeng", "shi", "bergstra", "li", "nadeau", "holm", "satterthwaite"),
        *("liaw", "akiba", "paszke", "pedregosa"),
    }
    for format in ("md", "latex"):
        assert report.bibtex in report.render(format)


def test_prediction_files_cite_only_the_tests():
    report = compare([file(predictions(SKILLS))], margin=1, tests=["mcnemar"], metric="accuracy")
    names = {key.split("-")[0] for key in keys(report)}
    assert names == {"holm", "welch", "satterthwaite", "schuirmann", "mcnemar"}


@pytest.mark.parametrize(
    ("facts", "papers"),
    [
        ({"edition": "pdtb2"}, ["prasad-etal-2008-penn"]),
        ({"edition": "pdtb3"}, ["prasad-etal-2019-penn"]),
        ({"edition": "pdtb2", "synthetic": True}, []),
        ({"credit": credits.GDTB.notice}, ["liu-etal-2024-gdtb"]),
        ({"credit": credits.TED_MDB.notice}, ["zeyrek-etal-2019-ted"]),
        ({"credit": credits.TED_CDB.notice}, ["long-etal-2020-ted"]),
        ({"credit": credits.DISCOGEM.notice}, ["scholman-etal-2022-discogem"]),
        (
            {"credit": credits.DISCOGEM_QA.notice},
            ["scholman-etal-2022-discogem", "pyatkin-etal-2023-design"],
        ),
        (
            {"credit": credits.disrpt_credit("nld.rst.nldt").notice},
            ["redeker-etal-2012-multi", "braud-etal-2024-disrpt"],
        ),
        ({"release": "DISRPT 2023"}, ["braud-etal-2023-disrpt"]),
        ({}, []),
    ],
)
def test_a_corpus_is_cited_by_what_it_is_and_not_by_its_name(facts, papers):
    corpus = CorpusInfo("GDTB", "d" * 16, **facts)
    assert papers_to_cite.corpus_papers(corpus) == papers
    assert set(papers) <= keys(compare([study(SKILLS, corpus=corpus)]))


def test_methods_name_the_release_the_direction_and_removed_copies_only_where_true():
    plain = study(SKILLS, settings={"old": 1, "new": 1})
    source = replace(
        plain,
        corpus=replace(plain.corpus, release="DISRPT 2025, the sample of May"),
        models=[model_info("a"), model_info("b", features=["direction"])],
        settings=[plain.settings[0], replace(plain.settings[1], copies_removed=True)],
    )
    said, unsaid = compare([source]).methods, compare([plain]).methods
    assert "this release: DISRPT 2025, the sample of May." in said
    assert "b saw the direction of each relation" in said
    assert "In new, any copy of a test pair was removed" in said
    assert not re.search("release|direction|copy", unsaid)


def test_an_encoder_is_named_with_its_revision_and_cited():
    known = compare([with_encoder(f"FacebookAI/xlm-roberta-base@{COMMIT}")])
    assert f"xlm-roberta-base (Conneau et al., 2020) at revision {COMMIT}." in known.methods
    assert {"conneau-etal-2020-unsupervised", "wolf-etal-2020-transformers"} <= keys(known)
    assert "liu-etal-2019-roberta" not in keys(known)
    other = compare([with_encoder(f"someone/roberta-base_x@{COMMIT}")])
    assert "url = {https://huggingface.co/someone/roberta-base_x}" in other.bibtex
    assert "@misc" not in compare([with_encoder(r"a/b\end{verbatim}@1")]).bibtex


def test_a_revision_that_was_not_stored_is_not_invented():
    source = study(SKILLS)
    runs = [replace(run, notes={"encoder": "FacebookAI/roberta-base"}) for run in source.runs]
    text = compare([replace(source, runs=runs)]).methods
    assert "roberta-base (Liu et al., 2019), whose revision was not recorded" in text


@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs bibtex and pdflatex")
def test_the_whole_bibliography_compiles_beside_the_report(tmp_path):
    report = compare([with_encoder(f"someone/my_model@{COMMIT}")])
    page = report.bibtex[report.bibtex.rindex("@misc") :]
    entries = [*(work.bibtex for work in works().values()), page]
    (tmp_path / "all.bib").write_text("\n\n".join(entries))
    (tmp_path / "report.tex").write_text(report.render("latex"), "utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{report}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{all}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Warning" not in (tmp_path / "paper.blg").read_text()
    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == len(entries)
