"""Writes the references for programs: the REST API, the Python API and an ONNX model's JSON."""

import inspect
from collections.abc import Callable, Iterator

from pydantic import BaseModel
from sphinx.pycode import ModuleAnalyzer

import bitesurv
from bitesurv.models.description import OnnxDescription, Preprocessing
from bitesurv.server.app import Health
from bitesurv.server.classify import Box, Classification, Guess
from bitesurv.server.results import Result, Results
from bitesurv.server.risk_assessment import Assessment, Estimate, Risk, Sighting, Sightings
from tools.manual.markdown import fields_table, one_line, table

# Each route has the models of its request, and then those of its answer.
_ROUTES: dict[str, tuple[list[type[BaseModel]], list[type[BaseModel]]]] = {
    "POST /classify": ([], [Classification, Guess, Box]),
    "POST /risk-assessment": ([Sightings, Sighting], [Assessment, Risk, Estimate]),
    "GET /reports/ID": ([], [Results, Result]),
    "GET /health": ([], [Health]),
}


def rest_page() -> Iterator[str]:
    """Yields the paragraphs that describe the JSON of each public route."""
    yield "# REST API"
    yield (
        "These are the fields of each route's JSON. [The server](server.md) has the rules, and a "
        "running server describes the review page's routes too, at `/docs`."
    )
    for route, (request, answer) in _ROUTES.items():
        yield f"## {route}"
        for model in request:
            yield from _model_paragraphs("Request: ", model, defaults=True)
        for model in answer:
            yield from _model_paragraphs("Answer: ", model, defaults=False)


def onnx_page() -> Iterator[str]:
    """Yields the paragraphs that describe the `model.json` of a user's own classifier."""
    yield "# `model.json` of an ONNX classifier"
    yield "[Training](training.md#your-own-onnx-classifier) has an example."
    for model in (OnnxDescription, Preprocessing):
        yield from _model_paragraphs("", model, defaults=True)


def python_page() -> Iterator[str]:
    """Yields the paragraphs that describe what `import bitesurv` gives."""
    yield from ("# Python API", "[Work from Python](../guides/python.md) has examples.")
    for function in (bitesurv.run, bitesurv.classify, bitesurv.open):
        yield from _function_paragraphs("##", function)
    yield from ("## `Tables`", str(inspect.getdoc(bitesurv.Tables)))
    yield from ("### `names`", str(inspect.getdoc(bitesurv.Tables.names)))
    for method in (bitesurv.Tables.table, bitesurv.Tables.sql, bitesurv.Tables.map):
        yield from _function_paragraphs("###", method)
    yield from ("## `Outcome`", str(inspect.getdoc(bitesurv.Outcome)))
    fields = ModuleAnalyzer.for_module(bitesurv.Outcome.__module__).find_attr_docs().items()
    yield table(["field", "holds"], ([f"`{name}`", " ".join(doc)] for (_, name), doc in fields))
    yield "## Errors"
    errors = (bitesurv.InputError, bitesurv.IncompleteError, bitesurv.DamagedError)
    yield table(["error", "means"], ([f"`{x.__name__}`", str(x.__doc__)] for x in errors))


def _model_paragraphs(role: str, model: type[BaseModel], *, defaults: bool) -> Iterator[str]:
    yield f"**{role}`{model.__name__}`.** {one_line(model.__doc__)}"
    yield fields_table(model.model_fields, defaults=defaults)


def _function_paragraphs(level: str, function: Callable[..., object]) -> Iterator[str]:
    """Yields a function's heading, its signature without the types, and its docstring."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    yield f"{level} `{function.__name__}`"
    yield f"`{function.__name__}{inspect.Signature(bare)}`"
    yield str(inspect.getdoc(function))
