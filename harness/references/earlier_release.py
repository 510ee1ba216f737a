"""How the models in an earlier release's reference file differ from those of this release."""

from collections.abc import Iterator
from dataclasses import replace

from ...reports.inputs.results import SearchRecord
from ...reports.wording import count, listed
from .reference_file import ReferenceModel, ReferencePart

RELEASE = "305e784"
# These models train the same in both releases. The others are networks or use an encoder.
_UNCHANGED = ("majority", "linear", "ji2015")
_WITH_A_FIRST_STAGE = ("autoencoder", "seq2seq-no-memory", "seq2seq")


def is_earlier(shipped: ReferenceModel) -> bool:
    """Whether release `RELEASE` trained the model. It did not record a model's identity."""
    return not any(search.identity for search in shipped.searches)


def with_identity(search: SearchRecord) -> SearchRecord:
    """Mark an earlier release's search, so that a report gives its model a row of its own."""
    return search if search.identity else replace(search, identity={"release": RELEASE})


def model_differences(source: str, part: ReferencePart) -> Iterator[str]:
    """Describe each correction that was made after some of the part's models were trained."""
    models = [shipped.model for shipped in part.models if is_earlier(shipped)]
    if not models:
        return
    encoders = [model.name for model in models if model.registered == "frozen-encoder"]
    staged = [model.name for model in models if model.registered in _WITH_A_FIRST_STAGE]
    networks = [m.name for m in models if m.registered not in (*_UNCHANGED, "frozen-encoder")]
    changes = []
    if networks:
        changes.append(
            f"For {count(len(networks), 'network')} ({listed(networks, 20)}) it kept the first 80 "
            "tokens of Arg1, where this release keeps the last 80."
        )
    if encoders:
        changes.append(
            f"For {listed(encoders)} it kept the first 80 tokens of each argument, where this "
            "release uses the encoder's own limit and keeps the end of Arg1."
        )
    if staged:
        changes.append(
            f"For {listed(staged)} the first stage ran for at most 10 epochs, with a patience of "
            "1, where this release by default runs it until its dev loss stops falling."
        )
    if changes:
        yield " ".join([f"Release {RELEASE} trained {source} on {part.corpus}.", *changes])
