"""Defines the colours of levels and statuses, and the styles with which QGIS opens a GeoPackage."""

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

import pyarrow as pa

LEVEL_COLOURS = {
    "high": "#a3193b",
    "moderate": "#f2994a",
    "low": "#fde8ac",
    "too_few_reports": "#d9dde2",
    "no_score": "#b9c1ca",
    "no_data": "#ffffff",
}
_STATUS_COLOURS = {
    "established": "#d0261d",
    "present": "#f08a4b",
    "introduced": "#ffdf3d",
    "absent": "#78c56f",
    "no_data": "#a9adb2",
}
_SUBJECT_COLOURS = {"insect": "#17558f", "skin": "#b8621b", "breeding_site": "#2a9d8f"}
_HOTSPOT_COLOURS = {"vectors": "#a3193b", "bites_or_sites": "#f2994a"}
OUTLINE = "#56616f"

STYLES_TABLE = "layer_styles"
"""QGIS looks for a GeoPackage's styles in the table of this name."""


def layer_styles(diseases: Sequence[str], species: Sequence[str]) -> pa.Table:
    """Returns the table of QGIS styles: one for each disease and each species, and one each for the
    hotspots and the encounters. A layer opens with its first style."""
    styles = {
        "regions": {
            disease: _qml_style(
                "fill", f"coalesce({quoted_column(f'{disease}_level')}, 'no_data')", LEVEL_COLOURS
            )
            for disease in diseases
        },
        # The layer has each region once for each species. Other species' rows get a category
        # without a colour, so they are not drawn.
        "distribution": {
            name: _qml_style(
                "fill", f"if(species = {_quoted_text(name)}, status, 'other')", _STATUS_COLOURS
            )
            for name in species
        },
        "hotspots": {
            "hotspots": _qml_style(
                "marker", "if(vectors > 0, 'vectors', 'bites_or_sites')", _HOTSPOT_COLOURS, 4
            )
        },
        "encounters": {"subject": _qml_style("marker", "subject", _SUBJECT_COLOURS, 1.6)},
    }
    rows = [
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": layer,
            "f_geometry_column": "geom",
            "styleName": name,
            "styleQML": qml,
            "styleSLD": "",
            "useAsDefault": position == 0,
            "description": name,
            "owner": "",
            "ui": "",
            "update_time": "",
        }
        for layer, named in styles.items()
        for position, (name, qml) in enumerate(named.items())
    ]
    return pa.Table.from_pylist(rows)


def _qml_style(kind: str, expression: str, colours: Mapping[str, str], size_mm: float = 0) -> str:
    """Returns a QGIS style, as QML, that colours features by the value of an expression."""
    add = ElementTree.SubElement
    root = ElementTree.Element("qgis", version="3.28.0", styleCategories="Symbology")
    renderer = add(root, "renderer-v2", type="categorizedSymbol", attr=expression)
    categories, symbols = add(renderer, "categories"), add(renderer, "symbols")
    for value, colour in colours.items():
        label = value.replace("_", " ")
        add(categories, "category", value=value, symbol=value, label=label, render="true")
        symbol = add(symbols, "symbol", type=kind, name=value)
        layer = add(symbol, "layer", {"class": f"Simple{kind.title()}"})
        options = add(layer, "Option", type="Map")
        for name, given in {"color": colour, "outline_color": OUTLINE, "size": size_mm}.items():
            add(options, "Option", type="QString", name=name, value=str(given))
    return ElementTree.tostring(root, "unicode")


def quoted_column(name: str) -> str:
    """Quotes a column's name, in the way that both QGIS and SQL expect."""
    return '"' + name.replace('"', '""') + '"'


def _quoted_text(text: str) -> str:
    """Quotes text for use as a string in a QGIS expression."""
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
