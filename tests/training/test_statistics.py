import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lungscreen.training.evaluation.statistics import auc, by_patient, delong, diagnostic_table, youden_cutoff


@pytest.mark.parametrize(
    ("counts", "printed"),
    [
        (
            (1, 7, 9, 217),
            {
                "accuracy": (93.16,),
                "sensitivity": (12.5, 0.3, 52.7),
                "specificity": (96.02, 92.6, 98.2),
                "PPV": (10.0, 1.6, 43.7),
                "NPV": (96.9, 96.0, 97.6),
                "LR+": (3.14, 0.5, 21.9),
                "LR-": (0.91, 0.7, 1.2),
            },
        ),
        (
            (6, 2, 34, 192),
            {
                "accuracy": (84.62,),
                "sensitivity": (75.0, 34.9, 96.8),
                "specificity": (84.96, 79.6, 89.4),
                "PPV": (15.0, 9.6, 22.6),
                "NPV": (99.0, 96.7, 99.7),
                "LR+": (4.99, 3.0, 8.3),
                "LR-": (0.29, 0.1, 1.0),
            },
        ),
    ],
    ids=["Lung-RADS", "ANN"],
)
def test_the_ann_papers_table_3_follows_from_its_table_2(counts, printed):
    for name, estimate in diagnostic_table(*counts).items():
        ours = np.array([estimate.value, estimate.low, estimate.high]) * (1 if name.startswith("LR") else 100)
        assert ours[: len(printed[name])] == pytest.approx(printed[name], abs=0.055)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=40))
def test_auc_equals_scikit_learns_ties_included(rows):
    truth, scores = np.array([(True, 3), (False, 2), *rows]).T
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))


def test_delong_holds_its_level_and_sees_a_real_difference():
    rng, truth = np.random.default_rng(0), np.arange(200) < 60
    alike = [delong(truth, truth + rng.normal(size=200), truth + rng.normal(size=200)) for _ in range(400)]
    assert np.mean(np.array(alike) < 0.05) == pytest.approx(0.05, abs=0.025)
    assert delong(truth, 2 * truth + rng.normal(size=200), rng.normal(size=200)) < 1e-6


def test_youdens_cutoff():
    assert youden_cutoff(np.array([0, 0, 1, 0, 1, 1, 1], bool), np.array([1, 2, 3, 4, 5, 6, 7])) == 5


def test_copies_of_a_patient_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=30)
    once = by_patient(lambda rows: values[rows].mean(), np.arange(30))
    copied = by_patient(lambda rows: values.repeat(10)[rows].mean(), np.arange(30).repeat(10))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
