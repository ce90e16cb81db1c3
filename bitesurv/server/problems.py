"""Gives every error of the API the same JSON form, and holds the base class of its schemas."""

from typing import Any

import duckdb
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from bitesurv.errors import DamagedError, IncompleteError, InputError

_MAX_FAULTS_NAMED = 5


class ApiModel(BaseModel):
    """The base of the API's schemas. The docstrings of their fields go into the OpenAPI schema."""

    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class Problem(BaseModel):
    """An error, with a message that says what went wrong."""

    detail: str


def documented_errors(causes: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    """Turns the causes of HTTP statuses into FastAPI's `responses`, so that the docs list them."""
    return {status: {"model": Problem, "description": cause} for status, cause in causes.items()}


def busy_error(cause: str = "The server is busy") -> HTTPException:
    """Returns a 503 error that asks the caller to try again in a second."""
    return HTTPException(503, f"{cause}. Try again in a moment.", {"Retry-After": "1"})


def error_response(error: HTTPException) -> JSONResponse:
    """Returns the JSON response that reports an HTTP error."""
    # The message may quote a lone surrogate from the caller's JSON, which UTF-8 can't encode.
    detail = error.detail.encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, error.status_code, error.headers)


def add_error_handlers(app: FastAPI) -> None:
    """Makes the app answer wrong input with 422 and a failing store with 503, in plain words."""

    @app.exception_handler(RequestValidationError)
    async def invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
        return error_response(
            HTTPException(
                422, "; ".join(map(_validation_message, error.errors()[:_MAX_FAULTS_NAMED]))
            )
        )

    @app.exception_handler(InputError)
    async def wrong_input(_: Request, error: InputError) -> JSONResponse:
        return error_response(HTTPException(422, str(error)))

    @app.exception_handler(IncompleteError)
    @app.exception_handler(DamagedError)
    @app.exception_handler(duckdb.IOException)
    @app.exception_handler(OSError)
    async def store_unavailable(_: Request, error: Exception) -> JSONResponse:
        cause = getattr(error, "strerror", None) or error
        return error_response(HTTPException(503, f"That can't be done just now: {cause}"))


def _validation_message(fault: dict[str, Any]) -> str:
    """Describes one of Pydantic's validation errors, starting with where in the request it is."""
    place = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    if fault["type"] == "json_invalid":
        return f"The body is not JSON at character {place}: {fault['ctx']['error']}"
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"
