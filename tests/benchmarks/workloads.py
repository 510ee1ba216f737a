"""Shuffled batches of token ids for the benchmarks."""

import re
from dataclasses import dataclass

import numpy as np

LONGEST_ARGUMENT = 80
RESERVED_IDS = 8  # left free for padding and markers


@dataclass(frozen=True)
class Text:
    name: str
    vocabulary_size: int
    pairs: list  # (arg1 ids, arg2 ids), as int64 arrays, never empty

    def batches(self, count, size, stretch=1):
        """`count` batches of `size` pairs, each as (first arguments, second arguments).

        With `stretch`, an argument is that many real ones end to end.
        """
        draws = np.random.default_rng(0).permutation(count * size * stretch + len(self.pairs))
        rows = draws[: count * size * stretch].reshape(count, size, stretch) % len(self.pairs)
        return [
            tuple(
                [np.concatenate([self.pairs[row][side] for row in item]) for item in batch]
                for side in (0, 1)
            )
            for batch in rows
        ]


def load_text(corpora):
    return gdtb_text(corpora / "gum") if (corpora / "gum").is_dir() else synthetic_text()


def gdtb_text(folder):
    """The explicit and implicit training relations of GDTB's official split."""
    from discotune.harness.corpora import load_corpus, make_folds, make_task

    corpus = load_corpus(folder)
    (fold,) = make_folds(corpus, make_task("level1", corpus), "official")
    ids = {}

    def encode(argument):
        words = re.findall(r"\w+|[^\w\s]", argument.lower())[:LONGEST_ARGUMENT] or [""]
        return np.array([ids.setdefault(word, RESERVED_IDS + len(ids)) for word in words])

    pairs = [(encode(relation.arg1), encode(relation.arg2)) for relation in fold.train]
    return Text("GDTB", RESERVED_IDS + len(ids), pairs)


def synthetic_text(pairs=10_000, words=15_000):
    """Log-normal lengths and Zipfian words, with GDTB's mean, spread and share of repeats."""
    random = np.random.default_rng(0)
    lengths = random.lognormal(2.5, 0.74, 2 * pairs).round().clip(1, LONGEST_ARGUMENT).astype(int)
    weights = 1 / np.arange(1, words + 1) ** 1.05
    tokens = RESERVED_IDS + random.choice(words, lengths.sum(), p=weights / weights.sum())
    arguments = np.split(tokens, np.cumsum(lengths)[:-1])
    both = list(zip(arguments[::2], arguments[1::2], strict=True))
    return Text("synthetic", RESERVED_IDS + words, both)
