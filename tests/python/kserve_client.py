"""Calls a server through KServe's clients, in a Python of its own, and prints what they got."""

import asyncio
import base64
import json
import sys
from pathlib import Path

import numpy as np
from kserve import InferenceGRPCClient, InferenceRESTClient, InferInput, InferRequest, RESTConfig


def request(binary):
    rows = InferInput("x", [1, 4], "FP32")
    rows.set_data_from_numpy(np.array([[1, 2, 3, 4]], np.float32), binary_data=binary)
    return InferRequest("adder", [rows])


async def main(url, address, picture):
    first, second = InferenceRESTClient(), InferenceRESTClient(RESTConfig(protocol="v2"))
    remote = InferenceGRPCClient(address)
    instances = {"instances": [{"b64": base64.b64encode(Path(picture).read_bytes()).decode()}]}
    replies = [await second.infer(url, request(binary), "adder") for binary in (False, True)]
    replies += [await remote.infer(request(binary)) for binary in (False, True)]
    return {
        "healthy": [
            await first.is_server_live(url),
            await first.is_model_ready(url, "colors"),
            await second.is_server_live(url),
            await second.is_server_ready(url),
            await second.is_model_ready(url, "adder"),
            await remote.is_server_live(),
            await remote.is_server_ready(),
            await remote.is_model_ready("adder"),
        ],
        "picture": await first.infer(url, instances, "colors"),
        "tensors": [reply.get_output_by_name("y").as_numpy().tolist() for reply in replies],
    }


print(json.dumps(asyncio.run(main(*sys.argv[1:]))))
