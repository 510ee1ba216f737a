import pytest

from discotune.harness.corpora import make_folds, make_task, synthetic_corpus
from discotune.harness.errors import InputError

DOUBLE = ("Expansion.Instantiation", "Contingency.Pragmatic cause.Justification")


@pytest.mark.parametrize(
    ("spec", "senses", "labels"),
    [
        (None, DOUBLE, ("Expansion", "Contingency")),
        ("level1", ("expansion.list", "Expansion.Conjunction"), ("Expansion",)),
        ("level2", DOUBLE, ("Expansion.Instantiation", "Contingency.Pragmatic cause")),
        ("level2", ("Comparison",), ()),
        ("level2", ("Contingency.Condition", "Temporal.Synchronous"), ("Temporal.Synchrony",)),
        ("contingency-vs-rest", DOUBLE, ("Contingency",)),
        ("Temporal-vs-Rest", DOUBLE, ("Rest",)),
        (["expansion", "Expansion.Instantiation"], DOUBLE, ("Expansion.Instantiation",)),
        ("labels", DOUBLE, DOUBLE),
    ],
)
def test_senses_become_labels(pdtb, spec, senses, labels):
    assert make_task(spec, pdtb).labels_of(senses) == labels


def test_level2_follows_the_edition(pdtb):
    assert len(make_task("level2", pdtb).labels) == 11
    assert len(make_task("level2", synthetic_corpus(relations=100)).labels) == 14


def test_one_against_the_rest_names_its_positive_class(pdtb, table):
    task = make_task("comparison-vs-rest", pdtb)
    assert (task.name, task.positive) == ("comparison-vs-rest", "Comparison")
    own = table("arg1,arg2,label\na,b,Rest\nc,d,Work\n")
    assert make_task("rest-vs-rest", own).labels == ("Rest", "not rest")


def test_a_fold_holds_each_relation_once_with_all_its_labels(pdtb):
    [fold] = make_folds(pdtb, make_task("level2", pdtb), "lin")
    assert sorted(r.senses for r in fold.test) == [
        ("Expansion.Instantiation", "Contingency.Pragmatic cause"),
        ("Expansion.Restatement",),
        ("Temporal.Asynchronous", "Contingency.Cause"),
    ]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("levl1", "Did you mean 'level1'"),
        ("comparsion-vs-rest", "Did you mean 'Comparison'"),
        (["Temporal", "Expansoin"], "Did you mean 'Expansion'"),
        (["Temporal", "temporal"], "at least two labels"),
    ],
)
def test_a_bad_task_is_refused(pdtb, spec, message):
    with pytest.raises(InputError, match=message):
        make_folds(pdtb, make_task(spec, pdtb), "ji")


def test_pdtb_levels_are_refused_for_other_labels(table):
    with pytest.raises(InputError, match="Use the task 'labels'"):
        make_task("level1", table("arg1,arg2,label\na,b,yes\nc,d,no\n"))
