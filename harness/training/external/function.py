"""A function that returns anything with `fit` and `predict`, as scikit-learn's estimators have."""

import inspect
import logging
import math
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....models import ModelError, Pair
from ....reports.metrics import lower_is_better
from ...errors import unknown
from ..answers import DEV, UNANSWERED, Answers, AnswersBySet, NoProbabilities
from ..fit_request import FinalRunCheck, FitRequest
from ..fold_data import digest_of, features_of
from ..model_spec import ParameterInfo
from ..own_code import OwnCode
from ..predictor import checked_probabilities
from ..python_spec import PythonSpec, find_member, first_line
from ..random_state import Randomness
from ..stale_caches import refuse_stale_caches
from .dependencies import named_inputs
from .external_spec import ExternalSpec
from .named_files import file_digests

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("discotune")

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


@dataclass(frozen=True, kw_only=True, repr=False)
class FunctionSpec(PythonSpec, ExternalSpec):
    inputs: Sequence[Path]  # the data files that its code names

    def unknown_parameter(self, key: str) -> str:
        if key == "seed":
            return "discotune chooses the seeds. Set `seeds` or `search.seed` instead."
        return super().unknown_parameter(key) if self.parameters else "it takes none."

    def check_caches(self, check: FinalRunCheck) -> str | None:
        refuse_stale_caches(self.source, self.inputs, lambda: self.fit(check.trial))
        return self.failure(check.final)

    def fit(self, request: FitRequest) -> AnswersBySet:
        import pandas as pd

        data, examples = request.data, request.train
        names = [data.labels[example.label] for example in examples]
        dev = self.shown(request.dev, data, request.params)
        with (
            Randomness(request.recipe_seed, 0, request.device).in_use(),
            redirect_stdout(StringIO() if request.quiet else sys.stderr),
        ):
            estimator = self._make(request.params, request.seed)
            self._check_estimator(estimator, request)
            inputs = _frame([example.pair for example in examples], data.features)
            estimator.fit(inputs, pd.Series(names, name="label"))
            return {
                part: self._answers(estimator, pairs, request, sorted(set(names)))
                for part, pairs in [(DEV, dev), *request.tests.items()]
            }

    def check_call(self, params: Mapping[str, Any]) -> None:
        with Randomness(0, 0, "cpu").in_use(), redirect_stdout(StringIO()):
            self._make(self.resolve(params), 0)

    def check_probabilities(self, requests: Sequence[FitRequest]) -> None:
        for request in requests:
            try:
                with Randomness(0, 0, "cpu").in_use(), redirect_stdout(StringIO()):
                    estimator = self._make(request.params, 0)
            except (Exception, SystemExit):
                continue
            self._check_estimator(estimator, request)

    def _check_estimator(self, estimator: Any, request: FitRequest) -> None:
        if lower_is_better(request.metric) and not _has(estimator, "predict_proba"):
            raise NoProbabilities(
                f"the metric {request.metric} scores probabilities, and the "
                f"{type(estimator).__name__} that {self._called} returns has no predict_proba. "
                "Wrap its classifier in CalibratedClassifierCV, or choose another metric."
            )

    def _make(self, params: Mapping[str, Any], seed: int) -> Any:
        function = find_member(self.target, self.source.load())
        declared = inspect.signature(function).parameters
        given = {
            # A study file has only lists, and scikit-learn insists on a tuple for `ngram_range`.
            key: _copy(value, key in declared and isinstance(declared[key].default, tuple))
            for key, value in params.items()
            if key not in self.options
            and (key in self.required or repr(value) != repr(self.parameters[key].default))
        }
        made = function(**given, **({"seed": seed} if "seed" in declared else {}))
        if isinstance(made, type):
            raise ModelError(f"{self._called} returned the class {made.__name__}. Call it: add ().")
        if lacks := [m for m in ("fit", "predict") if not _has(made, m)]:
            what = "None" if made is None else f"a {type(made).__name__}"
            raise ModelError(
                f"{self._called} must return an object with fit(X, y) and predict(X), but returned "
                f"{what}, which has no {' or '.join(lacks)}."
            )
        return made

    @property
    def _called(self) -> str:
        return self.target.rpartition(":")[2]

    def _answers(
        self, estimator: Any, pairs: Sequence[Pair], request: FitRequest, seen: list[str]
    ) -> Answers:
        """Take the labels from `predict`, which may use a threshold that `predict_proba` lacks."""
        import pandas as pd

        labels, features = request.data.labels, request.data.features
        found = np.asarray(estimator.predict(_frame(pairs, features)), dtype=object)
        if found.shape not in ((len(pairs),), (len(pairs), 1)):
            raise ModelError(
                f"{self._called}: predict must return one label for each of {len(pairs):,} rows, "
                f"but gave shape {list(found.shape)}."
            )
        # A column of text in pandas holds NaN where it was given None.
        given = [None if pd.isna(name) is True else name for name in found.ravel().tolist()]
        answered = iter(self._indices([n for n in given if n is not None], labels, "predict"))
        predicted = [UNANSWERED if name is None else next(answered) for name in given]
        restricted = bool(request.data.corpus_labels or request.test_labels)
        ranking = self._margins(estimator, pairs, request, seen) if restricted else None
        if not _has(estimator, "predict_proba"):
            return Answers(predicted, None, ranking)
        raw = estimator.predict_proba(_frame(pairs, features))
        order, known = self._columns(estimator, raw, labels, seen)
        shares: NDArray[np.float64] = np.zeros((len(pairs), len(labels)))
        shares[:, order] = checked_probabilities(
            np.asarray(raw, dtype=float), (len(pairs), len(order)), f"{self._called}: predict_proba"
        )
        shares[np.equal(predicted, UNANSWERED)] = 0.0
        if known or (shares[range(len(pairs)), predicted] == shares.max(axis=1)).all():
            return Answers(predicted, shares, ranking)
        advice = "give the labels of their columns in `classes_`."
        if lower_is_better(request.metric):
            raise NoProbabilities(f"{self._called}: its probabilities cannot be scored: {advice}")
        log.warning(f"Probabilities are not kept: {advice}")
        return Answers(predicted, None)

    def _margins(
        self, estimator: Any, pairs: Sequence[Pair], request: FitRequest, seen: list[str]
    ) -> NDArray[np.float64] | None:
        """Return `decision_function` as [pairs, labels], or None unless it scores each label."""
        if not _has(estimator, "decision_function"):
            return None
        raw = estimator.decision_function(_frame(pairs, request.data.features))
        order, _ = self._columns(estimator, raw, request.data.labels, seen)
        found = np.asarray(raw, dtype=float)
        if found.ndim == 1:  # with two classes, it is the margin of the second
            found = np.stack([-found, found], axis=1)
        if found.shape != (len(pairs), len(order)):
            return None
        margins = np.full((len(pairs), len(request.data.labels)), -np.inf)
        margins[:, order] = found
        return margins

    def _columns(
        self, estimator: Any, table: Any, labels: Sequence[str], seen: list[str]
    ) -> tuple[list[int], bool]:
        """Return the label index of each column of `table`, and whether the estimator named it."""
        columns = [name for name in getattr(table, "columns", ()) if name in labels]
        named = columns or list(getattr(estimator, "classes_", ()))
        # Numbered classes are those of a label encoder, which sorts.
        known = bool(named) and all(str(name) in labels for name in named)
        return self._indices(named if known else seen, labels, "classes_"), known

    def _indices(self, names: Sequence[object], labels: Sequence[str], source: str) -> list[int]:
        index = {label: number for number, label in enumerate(labels)}
        try:
            return [index[str(name)] for name in names]
        except KeyError as error:
            problem = unknown("label", error.args[0][:60], labels)
            raise ModelError(f"{self._called}: {source} gave an {problem}") from None


def _has(estimator: object, method: str) -> bool:
    return callable(getattr(estimator, method, None))


def is_function(member: object) -> bool:
    """Whether calling `member` can return an estimator. An estimator's class counts too."""
    if isinstance(member, type):
        return all(hasattr(member, method) for method in ("fit", "predict"))
    return callable(member) and not hasattr(member, "fit")


def describe_function(
    name: str, target: str, source: OwnCode, function: Callable[..., Any], given: Collection[str]
) -> FunctionSpec:
    """Return a function's spec. With `**keywords`, it accepts every parameter in `given`."""
    declared, called = inspect.signature(function).parameters, target.rpartition(":")[2]
    parameters, required = {}, set()
    for key, p in declared.items():
        if p.kind == p.POSITIONAL_ONLY and p.default is p.empty:
            raise ModelError(f"{called} must take {key} as a keyword.")
        if p.kind not in _BY_NAME or key == "seed":
            continue
        if _is_plain(p.default):
            default = _copy(p.default, as_tuple=False)
            kind = float if p.annotation in (float, "float") else type(default)
            parameters[key] = ParameterInfo(kind, default)
        elif p.default is p.empty or key in given:
            required.add(key)
    if any(p.kind == p.VAR_KEYWORD for p in declared.values()):
        required |= {*given} - {*parameters, "seed"}
    parameters |= dict.fromkeys(sorted(required), ParameterInfo(object, None))
    code, inputs = digest_of("function", source.digest, called), named_inputs(source)
    return FunctionSpec(
        name=name,
        target=target,
        summary=first_line(function),
        parameters=parameters,
        required=frozenset(required),
        digest=digest_of(code, file_digests(inputs)),
        former_digests=frozenset({code}),  # format 2 did not hash the input files
        source=source,
        inputs=inputs,
        reads_own_files=bool(inputs),
    )


def _is_plain(value: Any) -> bool:
    """Whether the value could be written in a study file."""
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    finite = type(value) is float and math.isfinite(value)
    return finite or type(value) in (type(None), bool, int, str)


def _copy(value: Any, as_tuple: bool) -> Any:
    if not isinstance(value, list | tuple):
        return value
    items = [_copy(item, as_tuple) for item in value]
    return tuple(items) if as_tuple else items


def _frame(pairs: Sequence[Pair], features: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    texts = {"arg1": [pair[0] for pair in pairs], "arg2": [pair[1] for pair in pairs]}
    return pd.DataFrame(texts | {name: [features_of(p)[name] for p in pairs] for name in features})
