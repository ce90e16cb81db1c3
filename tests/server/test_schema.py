import os
import subprocess
import sys
from pathlib import Path

from tests.server.serving import pictured


def test_schemathesis_finds_no_server_error(client, programme, tmp_path):
    programme.night([pictured(programme)]).publish()
    thorough = os.environ.get("BITESURV_FUZZ_THOROUGHLY")
    examples, phases = (100, "coverage,fuzzing") if thorough else (15, "fuzzing")
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.url}/openapi.json"]
    options = [f"--checks={checks}", f"--max-examples={examples}", "--seed=1", "--workers=1"]
    options += [f"--phases={phases}", "--request-timeout=120", "--no-color"]
    options += ["--suppress-health-check=all", "--exclude-path=/review/rebuild"]  # it has no input
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
