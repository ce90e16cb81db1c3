"""Each guide's examples work in the folder that the tutorial's first steps make."""

import shutil

import pytest

from tests.demo.nights import drawing
from tests.docs.reader import DOCS, Reader, blocks
from tests.intake.feeds.conftest import inaturalist_api, mosquito_alert_api  # noqa: F401
from tests.store.commands import ask, command
from tests.surveillance.alerts.test_delivery import mailbox, webhook  # noqa: F401

GUIDES = DOCS / "guides"
WITH_A_TEST_BELOW = ("alerts.md", "app.md", "feeds.md", "improve-the-model.md")
OTHERS = [
    page.name
    for page in sorted(GUIDES.glob("*.md"))
    if page.name not in WITH_A_TEST_BELOW
    and any(block.kind == "sh" and "not run" not in block.lead for block in blocks(page))
]


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guides") / "programme"
    command("init", folder)
    shutil.copy(folder / "examples/reports.csv", folder / "inbox")
    command("run", folder / "inbox", "--store", folder / "store")
    return folder


@pytest.fixture
def programme(first_night, tmp_path):
    return shutil.copytree(first_night, tmp_path / "programme")


@pytest.mark.parametrize("name", OTHERS)
def test_a_guide(programme, name):
    with Reader(programme) as reader:
        # `test_publish.py` runs the queries, on a store that has something in every table.
        reader.follow(GUIDES / name, leaving_out=["sql"])


def test_alerts(programme, webhook, mailbox):  # noqa: F811
    cases = '[surveillance.tables]\ncases = "examples/cases.csv"'
    (programme / "settings.toml").write_text(cases)
    mail = mailbox.settings | {"user": ""}
    with Reader(programme, {"alerts": {"webhook_url": webhook.url}, "alerts.mail": mail}) as reader:
        reader.follow(GUIDES / "alerts.md")
    assert len(webhook.received()) == len(mailbox.messages) > 1
    assert ask(programme / "store", "select note from alerts where note is not null") == [
        ("traps set",)
    ]


def test_an_app(programme):
    (programme / "mosquito.jpg").write_bytes(drawing(4))
    with Reader(programme) as reader:
        reader.follow(GUIDES / "app.md")


def test_feeds(programme, inaturalist_api, mosquito_alert_api):  # noqa: F811
    apis = {"inaturalist": inaturalist_api, "mosquito_alert": mosquito_alert_api}
    for api in apis.values():
        api.add(1)
    stand_ins = {f"feeds.{name}": {"url": f"{api.url}/v1"} for name, api in apis.items()}
    with Reader(programme, stand_ins) as reader:
        reader.follow(GUIDES / "feeds.md")
    assert {*ask(programme / "store", "select platform from photos")} > {(name,) for name in apis}


def test_improving_the_model(programme):
    """The bundled models have never seen drawings, and their gate would reject most."""
    (programme / "settings.toml").write_text("[models]\nirrelevant_from = 2")
    rows = ["photo,latitude,longitude,date,reporter,label"]
    for seed, label in enumerate(("aedes", "culex", "tick") * 30):
        (programme / f"inbox/{seed}.jpg").write_bytes(drawing(seed, label))
        rows.append(f"{seed}.jpg,-5.2,-39.3,2026-06-01,p{seed},{label}")
    (programme / "inbox/labels.csv").write_text("\n".join(rows))
    with Reader(programme) as reader:
        reader.run("bitesurv run inbox --store store --config settings.toml")
        reader.follow(GUIDES / "improve-the-model.md")
    assert ask(
        programme / "store", "select count(*) > 40 from photos where model like 'ours%'"
    ) == [(True,)]
