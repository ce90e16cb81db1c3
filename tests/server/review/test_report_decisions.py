"""Which of the decisions on a report's photos holds. One store has every case, each as a report."""

import pytest

from tests.surveillance.stores import Programme, photo

AEDES, TICK = {"label": "aedes"}, {"label": "tick"}
TIGER = AEDES | {"species": "Aedes albopictus"}
FLEA, NO_BITE = ({"subject": "skin", "label": label} for label in ("flea", "no_bite"))
REJECT, WITHDRAW = {"action": "reject", "subject": None}, {"action": "undo"}
SKIN = {"verdict": {"subject": "skin", "label": "ant"}}
EXPERT_BITE = SKIN | {"expert_subject": "skin", "expert_label": "ant"}

# The photos' columns; the decisions in order, each on a photo; the report's label and whose it is.
CASES = {
    "newer": ({}, [(0, AEDES), (1, TICK)], ("tick", "review")),
    "newer on the first photo": ({}, [(1, TICK), (0, AEDES)], ("aedes", "review")),
    "species taken back": ({}, [(0, TIGER), (1, AEDES)], ("aedes", "review")),
    "decided again": ({}, [(0, AEDES), (1, TICK), (0, TIGER)], ("Aedes albopictus", "review")),
    "withdrawn": ({}, [(0, TICK), (1, AEDES), (1, WITHDRAW)], ("tick", "review")),
    "other photo rejected": ({}, [(0, TICK), (1, REJECT)], ("tick", "review")),
    "newest photo rejected": ({}, [(0, TICK), (1, AEDES), (1, REJECT)], ("tick", "review")),
    "only a rejection": ({}, [(0, REJECT)], ("culex", "model")),
    "insect and its bite": ({}, [(0, TICK), (1, FLEA)], ("tick", "review")),
    "two of skin": (SKIN, [(0, FLEA), (1, NO_BITE)], ("no_bite", "review")),
    "an expert's bite": (EXPERT_BITE, [(1, FLEA)], ("flea", "review")),
    "the sender's bite": ({"reported": "bite"}, [(0, FLEA), (1, NO_BITE)], ("no_bite", "review")),
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    rows = {
        name: [photo("culex", report_id=name, platform=name, **columns) for _ in range(2)]
        for name, (columns, _, _) in CASES.items()
    }
    rows["newer"][1]["verdict"] |= {"label": "anopheles", "confidence": 0.6}
    programme = Programme(tmp_path_factory.mktemp("decided"))
    programme.night([row for pair in rows.values() for row in pair])
    for name, (_, decisions, _) in CASES.items():
        last = None
        for number, decision in decisions:
            undoes = last if decision is WITHDRAW else None
            last = programme.review([rows[name][number]], undoes=undoes, **decision)
    return programme.tables()


def test_the_newest_label_holds_for_the_report(ask):
    found = ask("select report_id, (coalesce(species, label), labelled_by) from encounters")
    assert dict(found) == {name: expected for name, (_, _, expected) in CASES.items()}


def test_the_correction_gets_the_models_answer_on_the_photo_whose_label_holds(ask):
    query = "select label, model_label, reviewed_version from sightings where platform = 'newer'"
    assert ask(query) == [("tick", "anopheles", "v1")]
