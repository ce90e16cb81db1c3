from tests.intake.conftest import read  # noqa: F401
