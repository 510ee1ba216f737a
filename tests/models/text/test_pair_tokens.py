"""What a pretrained encoder is shown of a pair, and which tokenisers fit a model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st

from discotune.harness.training import (
    Recipe,
    TrainData,
    describe_model,
    fit,
    load_files,
    load_predictor,
)
from discotune.models import ModelError
from discotune.models.base import FeaturedPair
from discotune.models.text.pair_tokens import PairTokeniser, PromptTokeniser
from discotune.models.text.pretrained import read_checkpoint, read_masked_model
from discotune.models.text.transformer import TransformerEncoder
from tests.models.controls import fitted, relations
from tests.models.small import PAIRS, trained
from tests.models.tiny_encoders import SIZES, save_bert, save_gpt2, save_roberta, save_t5

transformers = pytest.importorskip("transformers")

WORDS = [f"w{number}" for number in range(120)]
INNER = {"max_length": 0, "truncation": "inner"}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    new = tmp_path_factory.mktemp
    return {
        "bert": save_bert(new("bert"), "BertForMaskedLM", WORDS),
        "roberta": save_roberta(new("roberta")),
        "gpt2": save_gpt2(new("gpt2"), WORDS),
        "t5": save_t5(new("t5"), WORDS),
        "whole-t5": save_t5(new("whole-t5"), WORDS, "T5ForConditionalGeneration"),
    }


@pytest.fixture(scope="module")
def infos(folders):
    return {name: read_checkpoint(folder, []).content.info for name, folder in folders.items()}


def text(start, count):
    return " ".join(WORDS[start : start + count])


def shown(tokeniser, pair):
    return " ".join(map(tokeniser.tokeniser.id_to_token, tokeniser.tokens(pair)[0]))


@pytest.mark.parametrize(
    ("params", "lengths", "expected"),
    [
        (INNER, (50, 2), (text(15, 35), text(60, 2))),
        (INNER, (2, 50), (text(0, 2), text(60, 35))),
        (INNER, (50, 50), (text(32, 18), text(60, 19))),
        (INNER | {"max_length": 3}, (50, 50), (text(47, 3), text(60, 3))),
        ({"max_length": 80, "truncation": "start"}, (50, 2), (text(0, 17), text(60, 2))),
    ],
)
def test_what_is_kept_of_long_arguments(folders, infos, params, lengths, expected):
    """This BERT has 40 positions, and three of them go to special tokens."""
    pair = text(0, lengths[0]), text(60, lengths[1])
    first, second = expected
    assert (
        shown(PairTokeniser(params, infos["bert"]), pair) == f"[CLS] {first} [SEP] {second} [SEP]"
    )
    prompt = PromptTokeniser(params, read_masked_model(folders["bert"], []).content.info)
    assert shown(prompt, pair) == f"[CLS] {first} [MASK] {second} [SEP]"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(first=st.integers(1, 60), second=st.integers(1, 60))
def test_the_stock_tokeniser_keeps_as_many_tokens(folders, infos, first, second):
    stock = transformers.BertTokenizer.from_pretrained(folders["bert"])
    pair = text(0, first), text(60, second)
    expected = stock(*pair, truncation="longest_first", max_length=40).token_type_ids
    tokeniser = PairTokeniser(INNER, infos["bert"])
    segments = tokeniser.tokens(pair)[1]
    assert len(segments) == len(expected)
    assert abs(segments.sum() - sum(expected)) <= 1  # either may get an odd token
    assert tokeniser.is_cut(pair) == (first + second + 3 > 40)


@pytest.mark.parametrize(("name", "limit"), [("bert", 40), ("roberta", 38), ("gpt2", 40)])
def test_a_long_pair_fills_every_position_that_the_model_has(infos, name, limit):
    encoder, pair = TransformerEncoder(INNER, infos[name]), ("w1 a " * 99, "w2 b " * 99)
    ids = torch.tensor(encoder.text.tokens(pair)[:1])
    assert ids.shape == (1, limit)
    assert encoder([pair]).isfinite().all()
    with pytest.raises((IndexError, RuntimeError)):
        encoder.network(torch.cat([ids, ids[:, 1:2]], 1))
    assert encoder.cut_share([pair, ("a", "b"), ("b", "a"), ("a", "a")]) == 0.25


@pytest.mark.parametrize(
    ("name", "context"), [("bert", [1, 2, 9, 10]), ("t5", [0, 1, 8, 9]), ("gpt2", [0, 1, 8])]
)
def test_the_context_is_read_but_not_averaged(infos, name, context):
    """A decoder's sequence ends with the context, whose last token alone has read all of it."""
    encoder = TransformerEncoder(INNER | {"context": 2}, infos[name]).eval()
    around = {"context_before": text(10, 3), "context_after": text(20, 3)}
    pair, other = FeaturedPair("w1 w2", "w3", around), FeaturedPair("w4", "w5", {})
    ids, segments, _ = torch.tensor(encoder.text.tokens(pair))[:, None]
    inputs = {"token_type_ids": segments} if name == "bert" else {}
    states = encoder.network(input_ids=ids, **inputs)[0][0]
    own = [place for place in range(len(states)) if place not in context]
    assert torch.allclose(encoder([other, pair])[1], states[own].mean(0), atol=1e-5)


def test_without_positions_the_limit_is_the_tokenisers_or_512(infos, tmp_path):
    assert infos["t5"]["positions"] == 512
    tokeniser = transformers.AutoTokenizer.from_pretrained(save_t5(tmp_path, WORDS))
    tokeniser.model_max_length = 700
    tokeniser.save_pretrained(tmp_path)
    assert read_checkpoint(str(tmp_path), []).content.info["positions"] == 700


def test_only_a_tokeniser_that_separates_nothing_gets_a_separator(infos):
    assert shown(PairTokeniser(INNER, infos["gpt2"]), ("w1 w2", "w3")) == "w1 w2 </s> w3"
    assert [name for name, info in infos.items() if "separator" in info] == ["gpt2"]


def test_weights_that_were_trained_without_a_separator_get_none(infos):
    stored = {key: infos["gpt2"][key] for key in ("config", "tokeniser", "padding", "limit")}
    tokeniser = PairTokeniser({"max_length": 2, "truncation": "start"}, stored)
    assert shown(tokeniser, FeaturedPair("w1 w2 w3", "w4", {"direction": "1<2"})) == "w1 w2 w4"


def accuracy(predictor, rows):
    found = predictor.probabilities([(r.arg1, r.arg2) for r in rows]).argmax(1)
    return np.mean([predictor.labels[i] == r.senses[0] for i, r in zip(found, rows, strict=True)])


def test_a_decoder_learns_where_the_arguments_meet(folders):
    rows = relations(
        ("implicit", text(n, cut), text(n + cut, 6 - cut), "", f"after {cut}")
        for n in range(60)
        for cut in (2, 4)
    )
    params = {"encoder": folders["gpt2"], "lr": 0.02, "max_epochs": 20, "patience": 20}
    assert (
        accuracy(fitted("transformer", params, rows[:80], rows[80:100]).predictor, rows[100:]) == 1
    )


@pytest.mark.parametrize("name", ["t5", "whole-t5"])
def test_t5_gives_the_states_of_its_stock_encoder(folders, name):
    checkpoint = read_checkpoint(folders[name], []).content
    encoder = TransformerEncoder(INNER, checkpoint.info).eval()
    encoder.load(checkpoint)
    stock = transformers.T5EncoderModel.from_pretrained(folders[name]).eval()
    tokeniser = transformers.AutoTokenizer.from_pretrained(folders[name])
    pairs = [(text(0, 5), text(9, 2)), (text(3, 1), text(7, 1))]
    states = [stock(tokeniser(*pair, return_tensors="pt").input_ids)[0][0] for pair in pairs]
    torch.testing.assert_close(encoder(pairs), torch.stack([own.mean(0) for own in states]))


@pytest.mark.parametrize("model", ["transformer", "adda", "frozen-encoder"])
@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_other_architectures_train_and_are_stored(folders, model, name):
    predictor = trained(model, encoder=folders[name]).predictor
    stored = load_predictor(predictor.dumps())
    assert np.array_equal(stored.probabilities(PAIRS), predictor.probabilities(PAIRS))


def test_the_frozen_encoder_cuts_one_text_by_its_side(folders):
    rows = relations(
        ("implicit", f"{text(10, 60)} {cue}", f"{text(10, 60)} {cue}", "", cue)
        for cue in ["w1", "w2"] * 10
    )
    result = fitted("frozen-encoder", {"encoder": folders["bert"], "c": 1.0}, rows, rows)
    assert (result.dev, result.notes["cut"]) == (1, 1)
    start = {"encoder": folders["bert"], "c": 1.0, "truncation": "start"}
    assert fitted("frozen-encoder", start, rows, rows).dev == 0.5


def test_the_direction_is_spelt_where_the_vocabulary_can(tmp_path, infos):
    info = read_checkpoint(save_bert(tmp_path, texts=["a < >"]), []).content.info
    pairs = [FeaturedPair("a", "a", {"direction": value}) for value in ("1>2", "1<2", "_")]
    found = [shown(PairTokeniser(INNER, info), pair) for pair in pairs]
    assert found == [f"[CLS] {sign}a [SEP] a [SEP]" for sign in ("> ", "< ", "")]
    for other in infos.values():
        assert len({shown(PairTokeniser(INNER, other), pair) for pair in pairs}) == 3
    long = FeaturedPair("a " * 99, "a " * 99, {"direction": "1<2"})
    assert PairTokeniser(INNER, info).tokens(long).shape == (3, 40)


@pytest.mark.parametrize(
    ("model", "params"),
    [("transformer", {"lr": 0.02, "max_epochs": 15, "patience": 15}), ("frozen-encoder", {})],
)
def test_a_label_that_only_the_direction_gives_away(folders, model, params):
    rows = relations(
        ("implicit", text(n, 2), text(n + 2, 2), "", label)
        for n in range(60)
        for label in ("1>2", "1<2")
    )
    rows = [replace(row, extra={"direction": row.senses[0]}) for row in rows]
    spec, params = describe_model(model), params | {"encoder": folders["bert"]}
    data = TrainData(["1<2", "1>2"], None, rows[:80], rows[80:], supplied=("direction",))
    data = replace(data, files=load_files(spec, params, data.train))
    for direction, expected in ((True, 1), (False, 0.5)):
        recipe = Recipe(spec, params | {"direction": direction}, 0, "accuracy", "any")
        assert fit(recipe, data).dev == expected


def edited(folder, file, change):
    content = json.loads(Path(folder, file).read_text())
    change(content)
    Path(folder, file).write_text(json.dumps(content))
    return str(folder)


def test_a_tokeniser_with_added_tokens_is_refused(tmp_path):
    folder = save_bert(tmp_path, "BertForMaskedLM", ["a b"])
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    tokeniser.add_tokens(["<arg>"])
    tokeniser.save_pretrained(folder)
    for read in (read_checkpoint, read_masked_model):
        with pytest.raises(ModelError, match=r"8 tokens, and the model has 7 embeddings.*resize"):
            read(folder, [])


def test_other_tokenisers_that_do_not_fit_are_refused(tmp_path):
    with pytest.raises(ModelError, match=r"marks 2 segments .* the model has 1"):
        read_checkpoint(save_bert(tmp_path, type_vocab_size=1), [])
    transformers.BertModel(transformers.BertConfig(vocab_size=2000, **SIZES)).save_pretrained(
        tmp_path
    )
    with pytest.raises(ModelError, match="the model has 2000 embeddings"):
        read_checkpoint(str(tmp_path), [])
    transformers.BertModel(transformers.BertConfig(vocab_size=256, **SIZES)).save_pretrained(
        tmp_path
    )
    assert read_checkpoint(str(tmp_path), []).digest  # a table that was rounded up
    edited(tmp_path, "tokenizer_config.json", lambda saved: saved.update(model_max_length=4))
    with pytest.raises(ModelError, match="reads only 4 tokens"):
        read_checkpoint(str(tmp_path), [])
    folder = save_gpt2(tmp_path / "gpt2", WORDS)
    edited(folder, "tokenizer.json", lambda saved: saved["model"].update(unk_token="absent"))
    with pytest.raises(ModelError, match="fails on unknown words"):
        read_checkpoint(folder, [])


def surrounded(first, second, before, after):
    context = {"context_before": text(0, before), "context_after": text(100, after)}
    return FeaturedPair(text(30, first), text(60, second), context)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bert", "[CLS] w3 w4 [SEP] w30 [SEP] w60 [SEP] w100 w101 [SEP]"),
        ("gpt2", "w3 w4 </s> w30 </s> w60 </s> w100 w101"),
    ],
)
def test_the_nearest_context_is_marked_off_from_the_arguments(infos, name, expected):
    assert (
        shown(PairTokeniser(INNER | {"context": 2}, infos[name]), surrounded(1, 1, 5, 5))
        == expected
    )


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.tuples(st.integers(1, 30), st.integers(1, 30), st.integers(0, 20), st.integers(0, 20)),
    st.sampled_from(["inner", "start"]),
)
def test_context_fills_only_the_room_that_the_arguments_leave(infos, sizes, truncation):
    params, pair = INNER | {"truncation": truncation}, surrounded(*sizes)
    plain, wide = (PairTokeniser(params | {"context": n}, infos["bert"]) for n in (0, 15))
    without, tokens = shown(plain, pair), shown(wide, pair)
    assert without == shown(plain, tuple(pair))
    assert without.removeprefix("[CLS]") in tokens
    whole = len(without.split()) + 2 + min(sizes[2], 15) + min(sizes[3], 15)
    fits_separators = len(without.split()) + 2 <= wide.limit
    assert len(tokens.split()) == (
        min(whole, wide.limit) if fits_separators else len(without.split())
    )


@pytest.mark.parametrize(("names", "marks"), [("w1 w2", "w1 w2"), ("nl es", "")])
def test_each_training_corpus_has_its_own_mark_and_another_has_none(infos, names, marks):
    tokeniser = PairTokeniser(INNER, infos["bert"] | {"corpora": names.split()})
    *seen, unseen = (
        shown(tokeniser, FeaturedPair("w8", "w9", {"corpus": name}))
        for name in [*names.split(), "w3"]
    )
    assert unseen == "[CLS] w8 [SEP] w9 [SEP]"
    assert len({*seen, unseen}) == 3
    assert " ".join(tokens.split()[1] for tokens in seen).startswith(marks)
