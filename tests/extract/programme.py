"""A store in which everything that could give a person away has the word SECRET in it."""

from datetime import datetime

import pyarrow.parquet as pq
import pyogrio

from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.alert_schemas import ACKNOWLEDGEMENTS
from bitesurv.store.record.schemas import RUNS
from tests.store.commands import command
from tests.surveillance.stores import Programme, copy_of, photo, report, week

HOME = {"latitude": 5.512345, "longitude": 10.587654}
ODD_NAME = "Mid\tdle </script><img src=x onerror=window.ran=1> {{ 7*7 }} & 'Río'\n\"2\""
ODD_CREDIT = '=Museum\tof "Life"\r\n& <Earth>'


def at_home(maker, label, number=0, **columns):
    person = {"reporter": f"SECRET-{number}", "uncertainty_m": 12.345}
    return maker(label, week(3), **HOME | person | columns)


def make_store(folder):
    programme = Programme(folder, ("North", ODD_NAME, "South"))
    Pseudonyms.of(programme.store, None)
    crowd = [
        report("aedes", week(n % 4), n % 2, reporter=f"SECRET-p{n}", attribution=ODD_CREDIT)
        | {"expert_species": "Aedes albopictus", "licence": "cc by 4.0"}
        for n in range(96)
    ]
    seen = at_home(photo, "aedes", file="SECRET.jpg", sha256="SECRET", guess="SECRET kitchen")
    seen |= {"problems": ["5.512345 is SECRET"], "submission_id": "SECRET-id"}
    seen["verdict"] |= {"box": dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), 0.5)}
    seen["verdict"] |= {"predictions": [{"model": "m", "class": "aedes", "probability": 1}]}
    reviewed = at_home(photo, "aedes", 1, attribution="SECRET Smith", licence="CC0")
    links = {
        "inaturalist": "iNaturalist, https://www.inaturalist.org/observations/SECRET",
        "gbif": "NHM, https://www.gbif.org/occurrence/SECRET; photos: CC0",
        "darwin_core": "CEAB, SECRET",
        "mosquito_alert": "Mosquito Alert Community",
    }
    others = [
        at_home(report, "tick", 2, licence="© SECRET Smith", detail="SECRET/x.jpg is missing"),
        at_home(report, "tick", 3, expert_taxon="Ixodes ricinus complex", life_stage="nymph"),
        at_home(report, "other_mosquito", 4, observed_until=week(5), is_sample=True),
        at_home(report, "other_insect", 5),
        at_home(report, "culex", 6, latitude=None, longitude=None),
        at_home(report, "culex", 7, observed_on=None),
        at_home(report, "culex", 8, longitude=11.012345, licence="CC-BY-NC-4.0"),
        at_home(report, None, 9, reported="bite"),
        at_home(report, None, 10, guess="Aedes aegypti"),
        copy_of(seen, file="SECRET copy.jpg"),
        *(
            at_home(report, "culex", 11, platform=name, report_id="SECRET", attribution=link)
            | {"licence": None if name == "inaturalist" else "CC0-1.0"}
            for name, link in links.items()
        ),
    ]
    programme.night([*crowd, seen, reviewed, *others], report={"title": "SECRET"})
    programme.review([reviewed], label="anopheles", reviewer="SECRET")
    [run] = programme.store.read(RUNS).to_pylist()
    run |= {"error": "SECRET", "inputs": [{"role": "submissions", "path": "/home/SECRET"}]}
    programme.store.commit({RUNS: RUNS.rows([run])})
    programme.publish()
    [(alert,)] = programme.ask("select min(alert_id) from alerts")
    seen_by = {
        "acknowledged_by": "SECRET",
        "note": "SECRET",
        "acknowledged_at": datetime(2030, 3, 1),
    }
    programme.store.commit(
        {ACKNOWLEDGEMENTS: ACKNOWLEDGEMENTS.rows([{"alert_id": alert} | seen_by])}
    )
    programme.publish()
    return programme


def extract(store, form, out, *options, status=0):
    return command(
        "extract", "--store", store, "--format", form, "--out", out, *options, status=status
    )


def all_text(out):
    if csv_files := list(out.glob("*.csv")):
        return "".join(path.read_text("utf-8") for path in csv_files)
    if out.is_dir():
        return str([pq.read_table(path).to_pylist() for path in out.iterdir()])
    layers = pyogrio.list_layers(out)[:, 0]
    return str([pyogrio.read_arrow(out, layer)[1].to_pylist() for layer in layers])
