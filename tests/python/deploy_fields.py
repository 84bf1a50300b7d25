"""Runs in a Python of its own: prints each key of a ServingRuntime that KServe's models lack."""

import re
import sys
from pathlib import Path

import kserve.models
import kubernetes.client
import yaml


def unknown_keys(value, kind, place):
    if listed := re.fullmatch(r"list\[(.*)\]", kind, re.IGNORECASE):
        for item in value:
            yield from unknown_keys(item, listed[1], place)
    elif model := getattr(kserve.models, kind, None) or getattr(kubernetes.client, kind, None):
        kinds = {key: model.openapi_types[name] for name, key in model.attribute_map.items()}
        for key, inner in value.items():
            if key in kinds:
                yield from unknown_keys(inner, kinds[key], f"{place}.{key}")
            else:
                yield f"{place}.{key}"


print(*unknown_keys(yaml.safe_load(Path(sys.argv[1]).read_text()), "V1alpha1ServingRuntime", ""))
