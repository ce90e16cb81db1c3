import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.readers import Chromium, Firefox
from tests.report.stores import MANY, bites, published, sites
from tests.surveillance.stores import report, reports, week


def on_path(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@pytest.fixture(scope="module")
def browser():
    path = on_path("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def chromium(browser):
    return Chromium(browser)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    programs = on_path("firefox-esr", "firefox"), on_path("geckodriver")
    reader = Firefox(*programs, tmp_path_factory.mktemp("downloads"))
    yield reader
    reader.driver.quit()


@pytest.fixture(params=["chromium", "firefox"])
def visit(request):
    """Opens a programme's report in each browser, and fails the test on any fault."""
    reader = request.getfixturevalue(request.param)
    yield lambda programme, address="": reader.open(programme.report_path.as_uri() + address)
    assert reader.faults == []


@pytest.fixture
def read(chromium):
    """Opens a report in Chromium alone, for tests of what it says rather than of how it works."""
    yield lambda programme, address="": chromium.open(programme.report_path.as_uri() + address)
    assert chromium.faults == []


@pytest.fixture(scope="session")
def years(tmp_path_factory):
    """North ends on the method's worked example. Middle is cold, and South is trapped. The newest
    week holds only bites."""
    rows = [row for n in range(-56, 8) for row in reports(week(n), aedes=5, culex=10)]
    rows += [row for n in range(8, 12) for row in reports(week(n), aedes=20, culex=15)]
    rows += reports(week(11), 1, aedes=32)
    rows += [report(on=week(9), region=2, expert_species="Aedes aegypti")]
    rows += bites(week(11), 0, 12) + bites(week(12), 0, 3) + bites(week(11), 1, 2)
    rows += sites(week(10), 1, 4)
    traps = (f"South,T{trap},{week(n)},Culex,45" for trap in range(6) for n in (10, 11))
    tables = {
        "temperatures": "region,date,temperature\nMiddle,2019-07,9\nMiddle,2019-08,9\n",
        "pathogens": "region,disease,circulates\nNorth,dengue,yes\n",
        "ranges": "region,taxon,status\nNorth,Aedes aegypti,established\n"
        "Middle,Aedes aegypti,absent\n",
        "traps": "\n".join(["region,trap,date,species,count", *traps]),
    }
    names = ("North", "Middle", "South", "Far")
    return published(tmp_path_factory.mktemp("years"), rows, names=names, tables=tables)


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """Twelve high regions whose scores round alike. The last four then lose theirs."""
    rows = [row for n in range(12) for row in reports(week(0), n, aedes=150 + n % 8, culex=1)]
    rows += [row for n in range(8) for row in reports(week(3), n, aedes=500 + n, culex=3)]
    rows += [report(on=week(4), region=n, expert_species="Aedes aegypti") for n in range(8)]
    rows += [report("anopheles", week(4), n) for n in range(8) for _ in range(2)]
    rows += reports(week(3), 0, tick=3) + bites(week(4), 0, 3) + sites(week(4), 0, 3)
    tables = {
        "pathogens": "region,disease,circulates\n" + "".join(f'"{x}",zika,yes\n' for x in MANY),
        "ranges": f'region,taxon\n"{MANY[-1]}",Aedes aegypti\n',
        "cases": f'region,date,disease,cases,origin\n"{MANY[0]}",{week(4)},malaria,1,local\n',
    }
    return published(tmp_path_factory.mktemp("crowded"), rows, names=MANY, tables=tables)


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """Twelve weeks in which North's Aedes soar, Middle's dwindle, and South's Culex come and go."""
    rows = []
    for n in range(12):
        rows += reports(week(n), 0, aedes=3 + n * n // 2, culex=4)
        rows += reports(week(n), 1, aedes=60 // (1 + n * n), culex=3)
        rows += reports(week(n), 2, aedes=n % 2, culex=5 + 50 * (n == 5), other_insect=2)
    return published(tmp_path_factory.mktemp("varied"), rows)
