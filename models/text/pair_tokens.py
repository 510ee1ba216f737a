"""Turn an argument pair into the single token sequence that a pretrained encoder reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..features import context_of, feature_of
from ..parameters import Parameter, Params
from .packing import Tokens

Ids = Sequence[int]
Marks = tuple[tuple[int, int], ...]  # (id, segment) of tokens that are not part of the text

MAX_LENGTH = Parameter(
    0, "Tokens kept of each argument. With 0, only the encoder's own limit applies.", low=0
)

_PLACEHOLDERS = (2**31 - 1, 2**31 - 2)  # ids that no vocabulary has
_DIRECTION_SIGNS = {"1>2": ">", "1<2": "<"}
_LONGEST_CORPUS_NAME = 8  # tokens


@dataclass(frozen=True)
class Template:
    """The special tokens around one text or two, such as `[CLS] A [SEP] B [SEP]`."""

    marks: tuple[Marks, ...]  # before each text, and after the last
    segments: tuple[int, ...]  # of each text

    @classmethod
    def of(cls, tokeniser: Any, texts: int) -> "Template":
        """Return the template that a `tokenizers.Tokenizer` uses for this number of texts."""
        encodings = [tokeniser.encode("", add_special_tokens=False) for _ in range(texts)]
        for encoding, placeholder in zip(encodings, _PLACEHOLDERS, strict=False):
            encoding.pad(len(encoding) + 1, pad_id=placeholder)
        joined = tokeniser.post_process(*encodings)
        tokens = tuple(zip(joined.ids, joined.type_ids, strict=True))
        places = [joined.ids.index(placeholder) for placeholder in _PLACEHOLDERS[:texts]]
        spans = zip([-1, *places], [*places, len(tokens)], strict=True)
        return cls(
            tuple(tokens[start + 1 : end] for start, end in spans),
            tuple(joined.type_ids[place] for place in places),
        )

    @property
    def size(self) -> int:
        return sum(map(len, self.marks))

    def adding(self, text: int, ids: Ids) -> "Template":
        """Return a copy with `ids` just before the first text (0) or the second text (1)."""
        marks = list(self.marks)
        marks[text] += tuple((token, self.segments[0]) for token in ids)
        return replace(self, marks=tuple(marks))

    def fill(self, texts: Sequence[Ids]) -> Tokens:
        ids, segments = [], []
        for marks, text, segment in zip(self.marks, [*texts, ()], [*self.segments, 0], strict=True):
            ids += [*(token for token, _ in marks), *text]
            segments += [own for _, own in marks] + [segment] * len(text)
        return np.array([ids or [0], segments or [0], [0] * max(len(ids), 1)], dtype=np.int64)


@lru_cache(4)
def load_tokeniser(description: str) -> Any:
    from tokenizers import Tokenizer

    tokeniser = Tokenizer.from_str(description)
    tokeniser.no_padding()
    tokeniser.no_truncation()
    return tokeniser


@lru_cache(2**18)
def _encoded(tokeniser: Any, text: str) -> Ids:
    return tuple(tokeniser.encode(text, add_special_tokens=False).ids)


class PairTokeniser:
    """Cuts the arguments to fit the encoder, and puts the special tokens around them.

    With `truncation` `inner`, Arg1 keeps its end and Arg2 its start, and a short argument leaves
    its room to the other. With `start`, each keeps its start, in at most half of the room.

    A pair's features give `[CLS] direction corpus before [SEP] A [SEP] B [SEP] after [SEP]`. The
    context, `before` and `after`, gets only the room that the arguments leave.
    """

    def __init__(self, params: Params, info: Mapping[str, Any]) -> None:
        self.tokeniser = load_tokeniser(info["tokeniser"])
        self.inner = params.get("truncation") == "inner"
        self.limit: int = info.get("positions", info["limit"])
        if not self.inner:
            self.limit = min(self.limit, info["limit"])
        self.max_length: int = params["max_length"] or self.limit
        self.single = Template.of(self.tokeniser, 1)
        self.pair = Template.of(self.tokeniser, 2).adding(1, info.get("separator", ()))
        self.context: int = params.get("context", 0)
        self.signs: dict[str, Mapping[str, Ids]] = {  # the tokens for each value of a feature
            "direction": info.get("directions", {}),
            "corpus": _corpus_ids(self.tokeniser, info.get("corpora", ())),
        }

    def tokens(self, pair: tuple[str, ...]) -> Tokens:
        template, (first, second) = self._template(pair), self._arguments(pair)
        kept = self._kept(len(first), len(second), template)
        texts = [self._cut(first, 0, kept[0]), self._cut(second, 1, kept[1])]
        if self.context:
            return self._with_context(template, texts, pair)
        return template.fill(texts)

    def tokens_alone(self, text: str, side: int) -> Tokens:
        """Tokenise Arg1 (`side` 0) or Arg2 (`side` 1) as a sequence of its own."""
        return self.single.fill([self._cut(self.ids(text), side, self._room_alone())])

    def is_cut(self, pair: tuple[str, ...]) -> bool:
        first, second = map(len, self._arguments(pair))
        return self._kept(first, second, self._template(pair)) != (first, second)

    def is_cut_alone(self, text: str) -> bool:
        return len(self.ids(text)) > self._room_alone()

    def ids(self, text: str) -> Ids:
        return _encoded(self.tokeniser, text)

    def _arguments(self, pair: tuple[str, ...]) -> tuple[Ids, Ids]:
        return self.ids(pair[0]), self.ids(pair[1])

    def _template(self, pair: tuple[str, ...]) -> Template:
        signs = [i for name, own in self.signs.items() for i in own.get(feature_of(pair, name), ())]
        return self.pair.adding(0, signs) if signs else self.pair

    def _with_context(
        self, template: Template, texts: Sequence[Ids], pair: tuple[str, ...]
    ) -> Tokens:
        """Fill the template, and add the tokens nearest to the pair on each side, while they fit.

        An empty side keeps its separator, so that the number of separators locates the arguments.
        """
        separator = [token for token, _ in self.pair.marks[1]]
        room = self.limit - template.size - sum(map(len, texts)) - 2 * len(separator)
        if room < 0:
            return template.fill(texts)
        before, after = map(self.ids, context_of(pair))
        left, right = _shares(min(len(before), self.context), min(len(after), self.context), room)
        opening, middle, closing = template.adding(
            0, [*before[len(before) - left :], *separator]
        ).marks
        following = tuple((token, template.segments[1]) for token in (*separator, *after[:right]))
        tokens = replace(template, marks=(opening, middle, following + closing)).fill(texts)
        start, end = len(template.marks[0]), tokens.shape[1] - len(closing)
        tokens[2, start : start + left] = tokens[2, end - right : end] = 1
        tokens[2, -1] = 0  # in a decoder, only the last token has read all of `after`
        return tokens

    def _kept(self, first: int, second: int, template: Template) -> tuple[int, int]:
        """Return how many tokens each argument keeps, given how many it has."""
        room = self.limit - template.size
        longest = self.max_length if self.inner else min(self.max_length, room // 2)
        return _shares(min(first, longest), min(second, longest), room)

    def _room_alone(self) -> int:
        room = self.limit - self.single.size if self.inner else (self.limit - self.pair.size) // 2
        return min(self.max_length, room)

    def _cut(self, ids: Ids, side: int, kept: int) -> Ids:
        return ids[max(len(ids) - kept, 0) :] if self.inner and side == 0 else ids[:kept]


class PromptTokeniser(PairTokeniser):
    """Tokenises `arg1 [MASK] arg2` as one text."""

    def __init__(self, params: Params, info: Mapping[str, Any]) -> None:
        super().__init__(params, info)
        self.mask = info["mask"]
        opening, closing = (tuple((token, 0) for token, _ in marks) for marks in self.single.marks)
        self.pair = Template((opening, ((self.mask, 0),), closing), (0, 0))
        self.signs = {}

    def ids(self, text: str) -> Ids:
        """Return the token ids of `text`, without any mask token that the text contains."""
        return [token for token in super().ids(text) if token != self.mask]

    def _arguments(self, pair: tuple[str, ...]) -> tuple[Ids, Ids]:
        return self.ids(pair[0]), self.ids(f" {pair[1]}")


def _shares(first: int, second: int, room: int) -> tuple[int, int]:
    """Divide the room evenly between two texts. A short text leaves the rest to the other."""
    first = min(first, max(room // 2, room - second))
    return first, min(second, room - first)


def _corpus_ids(tokeniser: Any, names: Sequence[str]) -> dict[str, Ids]:
    """Return the tokens to put before Arg1 for each training corpus.

    They are the tokens of its name. If that does not tell the corpora apart, each gets one token
    from the end of the vocabulary, before the two that `direction_ids` may use.
    """
    signs = {name: _encoded(tokeniser, name)[-_LONGEST_CORPUS_NAME:] for name in names}
    if len(set(signs.values()) - {()}) == len(names):
        return signs
    size = tokeniser.get_vocab_size()
    return {name: [(size - 3 - number) % size] for number, name in enumerate(names)}


def direction_ids(tokeniser: Any) -> dict[str, list[int]]:
    """Return the tokens to put before Arg1 for each of DISRPT's directions.

    They are the tokens of `>` and `<`. If the vocabulary gives both signs the same tokens, its last
    two tokens are used instead.
    """
    signs = {name: list(_encoded(tokeniser, sign)) for name, sign in _DIRECTION_SIGNS.items()}
    if signs["1>2"] != signs["1<2"]:
        return signs
    last = tokeniser.get_vocab_size() - 1
    return {"1>2": [last], "1<2": [last - 1]}
