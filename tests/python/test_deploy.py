"""The Dockerfile and the ServingRuntime, as far as they can be checked with no container engine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import RED, ROOT, color_classifier, command, encoded
from serving import Server

from tools.extras import extra_packages, own_python

RUNTIME = ROOT / "deploy/serving-runtime.yaml"
CONTAINER = yaml.safe_load(RUNTIME.read_text())["spec"]["containers"][0]


@pytest.fixture
def image(monkeypatch):
    """The last instruction of each kind, by Docker's own parser."""
    monkeypatch.setattr(sys, "path", [*sys.path, str(extra_packages("dockerfile==3.4.0"))])
    import dockerfile

    return {each.cmd: each.value for each in dockerfile.parse_file(f"{ROOT}/deploy/Dockerfile")}


def test_kserve_knows_every_key(tmp_path):
    (tmp_path / "runtime.yaml").write_text(RUNTIME.read_text().replace("runAsGroup", "runAsGroop"))
    (python, *flags), variables = own_python("kserve")
    script = Path(__file__).with_name("deploy_fields.py")
    done = command(*flags, script, tmp_path / "runtime.yaml", program=python, env=variables)
    assert done.stdout.split() == [".spec.containers.securityContext.runAsGroop"], done.stderr


def test_both_name_one_user_who_is_not_root(image):
    security = CONTAINER["securityContext"]
    assert image["USER"] == (f"{security['runAsUser']}:{security['runAsGroup']}",)
    assert security["runAsUser"] > 0


def test_their_command_answers_their_probes(image, tmp_path):
    program, verb, *arguments = [*image["ENTRYPOINT"], *CONTAINER["args"]]
    assert (program, verb) == ("inferry", "serve")
    # Only the addresses change: the test stays on loopback, and takes free ports.
    for address in ("--host=0.0.0.0", f"--port={CONTAINER['ports'][0]['containerPort']}"):
        arguments.remove(address)
    arguments.remove("--no-grpc")
    folder = str(color_classifier(tmp_path))
    arguments = [
        each.replace("{{.Name}}", "m").replace("/mnt/models", folder) for each in arguments
    ]
    (key,) = CONTAINER["env"]
    with Server(*arguments, program=program, env=os.environ | {key["name"]: "secret"}) as server:
        for name in ("startupProbe", "readinessProbe", "livenessProbe"):
            probe = CONTAINER[name]["httpGet"]
            assert probe["port"] == CONTAINER["ports"][0]["containerPort"]
            assert server.fetch(probe["path"])[0] == 200
        assert server.fetch("/v1/models/m:predict", encoded(RED))[0] == 401
        reply = server.fetch("/v1/models/m:predict", encoded(RED), {"x-api-key": "secret"})[1]
        assert reply["classes"][0]["label"] == "red"

        text = json.dumps(image["HEALTHCHECK"][1:]).replace(":8000", f":{server.ports['http']}")
        assert subprocess.run(json.loads(text), check=False).returncode == 0
    assert subprocess.run(json.loads(text), check=False, capture_output=True).returncode == 1
