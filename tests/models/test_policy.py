import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.models.classifier import Scores, decide, is_final, softmax
from bitesurv.models.description import EnsembleDescription, Stage, Thresholds

FIRST = Stage(name="first", networks=(), combination="joint", max_novelty=1, final_from=0.95)
FULL = Stage(name="full", networks=(), combination="joint", max_novelty=1)
MODEL = EnsembleDescription(
    name="test",
    task="insect",
    architecture="cascade",
    classes=("aedes", "tick"),
    species=(("aedes", "Aedes albopictus"), ("aedes", "Aedes japonicus"), ("aedes", None)),
    stages=(FIRST, FULL),
    thresholds=Thresholds(precision=0.9, certain_from=0.8, species_precision=0.9, species_from=0.7),
    seed=0,
    training_photos=0,
    data_fingerprint="",
)


@pytest.mark.parametrize(
    ("aedes", "species", "novelty", "expected", "final"),
    [
        (0.99, [0.1, 0.9, 0], 0.5, ("aedes", "Aedes japonicus", True, "species"), True),
        (0.85, [0.9, 0.1, 0], 0.5, ("aedes", "Aedes albopictus", True, "species"), False),
        (0.85, [0.8, 0.2, 0], 0.5, ("aedes", None, True, "confident"), False),
        (0.99, [0, 0, 1], 0.5, ("aedes", None, True, "confident"), False),
        (0.01, [1, 0, 0], 0.5, ("tick", None, True, "confident"), True),
        (0.75, [1, 0, 0], 0.5, ("aedes", None, False, "low_confidence"), False),
        (1.0, [1, 0, 0], 1.5, ("aedes", None, False, "unlike_training_photos"), False),
    ],
)
def test_a_species_a_genus_or_uncertain(aedes, species, novelty, expected, final):
    scores = Scores(np.array([aedes, 1 - aedes]), np.array(species), novelty <= 1, FIRST.name)
    decision = decide(MODEL, scores)
    assert (decision.label, decision.species, decision.certain, decision.rule) == expected
    assert is_final(MODEL, scores) == final


@pytest.mark.parametrize(
    ("aedes", "familiar", "final"), [(0.7, True, True), (0.55, True, False), (0.99, False, False)]
)
def test_a_student_defers_only_the_least_sure_and_the_unfamiliar(aedes, familiar, final):
    student = FIRST.model_copy(update={"final_from": 0.6, "may_give_up": True})
    scores = Scores(np.array([aedes, 1 - aedes]), np.array([0.4, 0.3, 0.3]), familiar, FIRST.name)
    assert is_final(MODEL.model_copy(update={"stages": (student, FULL)}), scores) == final


@given(st.lists(st.integers(-9, 9), min_size=5, max_size=5), st.sampled_from([0.5, 1.5]))
def test_a_species_is_named_only_within_a_certain_genus(logits, novelty):
    scores = Scores(
        softmax(np.array(logits[:2])), softmax(np.array(logits[2:])), novelty <= 1, FULL.name
    )
    decision = decide(MODEL, scores)
    assert is_final(MODEL, scores)
    assert decision.species is None or (decision.certain and decision.label == "aedes")
