"""Which works a paper must cite for its corpora, its models and its libraries."""

import re
from collections.abc import Iterator

from ..inputs.results import CorpusInfo
from ..inputs.supervision import chosen_values, is_only_prompted
from ..statistics.analysis import Analysis
from ..wording import grouped_names, listed
from .bibliography import cite, cite_in_text
from .encoders import encoders_used
from .samplers_used import OPTUNA_SAMPLERS, sampler_used

HUANG_LI = "huang-li-2019-unsupervised"

# By registered model: the paper that it implements, then any that this builds on.
PAPERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("implicit-only", "source-only", "semi-baseline", "semi-finetune"), (HUANG_LI,)
    ),
    **dict.fromkeys(
        ("adda", "adda-sn", "adda-sn-ls", "adda-full", "semi-adda"),
        (HUANG_LI, "tzeng-etal-2017-adversarial"),
    ),
    "dann": (HUANG_LI, "ganin-etal-2016-domain"),
    "ji2015": ("ji-etal-2015-closing",),
    "qin2017": ("qin-etal-2017-adversarial",),
    **dict.fromkeys(
        ("encoder-only", "autoencoder", "seq2seq-no-memory", "seq2seq"),
        ("shi-demberg-2019-learning",),
    ),
}
USE_SCIKIT_LEARN = {"linear", "ji2015", "frozen-encoder"}
USE_TRANSFORMERS = {"transformer", "frozen-encoder", "connective-prompt", "llm"}
USE_PYTORCH = {*PAPERS, *USE_TRANSFORMERS} - {"ji2015"}

_PDTB = {"pdtb2": "prasad-etal-2008-penn", "pdtb3": "prasad-etal-2019-penn"}
# A pattern that is found in a corpus's credit, and the paper of that corpus.
CORPUS_PAPERS = {
    r"\bGDTB\b": "liu-etal-2024-gdtb",
    r"\bTED-MDB\b": "zeyrek-etal-2019-ted",
    r"\bTED-CDB\b": "long-etal-2020-ted",
    r"\bDiscoGeM\b": "scholman-etal-2022-discogem",
    r"\bPyatkin\b": "pyatkin-etal-2023-design",
    r"\beng\.pdtb\.pdtb\b": _PDTB["pdtb3"],
    r"\bnld\.rst\.nldt\b": "redeker-etal-2012-multi",
    r"\bita\.pdtb\.luna\b": "tonelli-etal-2010-annotation",
    r"\.rst\.sctb\b": "cao-etal-2018-rst",
    r"\bspa\.rst\.rststb\b": "da-cunha-etal-2011-development",
    r"\beng\.\w+\.gentle\b": "aoyama-etal-2023-gentle",
    r"\beng\.e?rst\.gum\b": "zeldes-2017-gum",
    r"\beng\.rst\.rstdt\b": "carlson-etal-2001-building",
    r"\beus\.rst\.ert\b": "iruskieta-etal-2013-rst",
    r"\bdeu\.rst\.pcc\b": "stede-neumann-2014-potsdam",
    r"\bzho\.rst\.gcdt\b": "peng-etal-2022-gcdt",
    r"\bfas\.rst\.prstc\b": "shahmohammadi-etal-2021-persian",
}
_DISRPT_YEARS = {
    "2021": "zeldes-etal-2021-disrpt",
    "2023": "braud-etal-2023-disrpt",
    "2025": "braud-etal-2025-disrpt",
}
_DISRPT_ID = re.compile(r"\b[a-z]{3}\.(pdtb|e?rst|sdrt|dep|iso)\.\w+")


def corpus_papers(corpus: CorpusInfo) -> list[str]:
    """Return the BibTeX keys of the known papers that describe a corpus."""
    if corpus.synthetic:
        return []
    # A user chooses a corpus's name, so only DISRPT's form of name is evidence of what it is.
    disrpt_id = _DISRPT_ID.search(corpus.name)
    known = " ".join([corpus.credit or "", corpus.release, disrpt_id[0] if disrpt_id else ""])
    keys = [key for pattern, key in CORPUS_PAPERS.items() if re.search(pattern, known)]
    if corpus.edition in _PDTB:
        keys.append(_PDTB[corpus.edition])
    elif corpus.labelling.startswith("The PDTB's"):  # the CoNLL release, which has no edition
        keys.append(_PDTB["pdtb2"])
    if disrpt_id or "DISRPT" in known:
        year = re.search(r"DISRPT (\d{4})", corpus.release)
        keys.append(_DISRPT_YEARS.get(year[1] if year else "", "braud-etal-2024-disrpt"))
    return list(dict.fromkeys(keys))


def _lora_rows(analysis: Analysis) -> list[str]:
    return [
        name
        for name, info in analysis.sources.models.items()
        if info.registered in USE_TRANSFORMERS
        and any(chosen_values(analysis.sources, name, "lora_rank"))
        and not is_only_prompted(analysis.sources, name)
    ]


def model_credits(analysis: Analysis) -> Iterator[str]:
    infos = (info for info in analysis.sources.models.values() if info.registered in PAPERS)
    for keys, names in grouped_names((PAPERS[i.registered], i.group) for i in infos).items():
        papers = ", who build on ".join(map(cite_in_text, keys))
        yield f"We implemented {listed(names)} after {papers}."
    if adapted := _lora_rows(analysis):
        paper = cite("hu-etal-2022-lora")
        yield f"For {listed(adapted)} we trained low-rank adapters with LoRA {paper}."


def library_credits(analysis: Analysis) -> Iterator[str]:
    """Cite the libraries that discotune used. The imports of a user's own model are unknown."""
    sources = analysis.sources
    models = {info.registered for info in sources.models.values()}
    pretrained = bool(models & USE_TRANSFORMERS or encoders_used(analysis))
    sampled = any(s.space and sampler_used(s) in OPTUNA_SAMPLERS for s in sources.searches)
    libraries = [
        ("Ray Tune", "liaw-etal-2018-tune", bool(sources.searches)),
        ("Optuna", "akiba-etal-2019-optuna", sampled),
        ("PyTorch", "paszke-etal-2019-pytorch", pretrained or bool(models & USE_PYTORCH)),
        ("Transformers", "wolf-etal-2020-transformers", pretrained),
        ("PEFT", "mangrulkar-etal-2022-peft", bool(_lora_rows(analysis))),
        ("scikit-learn", "pedregosa-etal-2011-scikit", bool(models & USE_SCIKIT_LEARN)),
    ]
    if used := [f"{name} {cite(key)}" for name, key, is_used in libraries if is_used]:
        yield f"We ran the study with discotune, using {listed(used)}."
