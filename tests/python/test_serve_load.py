"""Many clients at once. Nothing here is timed: bench/serving.py has the figures."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from helpers import BLUE, GREEN, RED, color_classifier, encoded
from hypothesis import settings
from serving import Server, adder, as_json, exchange, files, infer, wait_until
from tritonclient.grpc import service_pb2

PICTURES = {"red": encoded(RED), "green": encoded(GREEN, "JPEG"), "blue": encoded(BLUE, "WEBP")}


def in_threads(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def own_rows(caller, turn):
    return np.arange(4 * (1 + turn % 3), dtype=np.float32).reshape(-1, 4) + 1000 * caller + turn


@pytest.mark.sanitized
def test_each_of_64_clients_gets_its_own_reply(tmp_path):
    models = adder(tmp_path / "adder.onnx", effort=300), color_classifier(tmp_path / "colors")
    with Server(*models, "--batch-size=8") as server:

        def call(caller):
            with server.client(["http", "grpc"][caller % 2]) as client:
                for turn in range(caller, caller + 12):
                    rows, wanted = own_rows(caller, turn), "yz"[turn // 3 % 2]
                    result = infer(client, "adder", {"x": rows}, [wanted])
                    assert np.array_equal(
                        result.as_numpy(wanted), {"y": rows + 1, "z": -rows}[wanted]
                    )
                    assert result.as_numpy("z" if wanted == "y" else "y") is None

                    names = random.Random(caller * turn).choices(list(PICTURES), k=2)
                    result = infer(client, "colors", {"image": files(*map(PICTURES.get, names))})
                    assert [
                        json.loads(text)["classes"][0]["label"]
                        for text in result.as_numpy("result")
                    ] == names

        in_threads(64, call)
        assert max(server.batch_sizes("adder")) > 3


@pytest.mark.sanitized
def test_50_reloads_under_load_fail_no_request(tmp_path):
    adder(tmp_path / "adder/1/model.onnx", 1)
    color_classifier(tmp_path / "colors")
    over = threading.Event()
    with Server(tmp_path, "--allow-loading") as server:

        def reload():
            try:
                for version in range(2, 52):
                    adder(tmp_path / f"adder/{version}/model.onnx", version)
                    for name in ("adder", "colors"):
                        assert server.fetch(f"/v2/repository/models/{name}/load", b"")[0] == 200
            finally:
                over.set()

        def call(caller):
            if caller == 0:
                return reload() or []
            seen, rows = [], own_rows(caller, 0)
            with server.client(["http", "grpc"][caller % 2]) as client:
                while not over.is_set():
                    seen.append((infer(client, "adder", {"x": rows}).as_numpy("y") - rows)[0, 0])
                    result = infer(client, "colors", {"image": files(PICTURES["red"])})
                    assert json.loads(result.as_numpy("result")[0])["classes"][0]["label"] == "red"
            assert seen == sorted(seen)
            return seen

        assert len({version for seen in in_threads(5, call) for version in seen}) > 10


@pytest.mark.sanitized
def test_ten_times_the_queue_gets_503s_and_no_longer_a_queue(tmp_path):
    body = json.dumps(as_json(own_rows(0, 0)))
    with Server(
        adder(tmp_path / "adder.onnx", effort=900), "--max-queued=6", "--threads=1"
    ) as server:

        def call(caller):
            with server.connection() as connection:
                if caller == 0:
                    return [
                        ("queue", server.metric("nv_inference_pending") <= 6) for _ in range(20)
                    ]
                return [exchange(connection, "/v2/models/adder/infer", body)[0] for _ in range(20)]

        outcomes = Counter(outcome for each in in_threads(61, call) for outcome in each)
        assert outcomes.keys() == {200, 503, ("queue", True)}
        assert server.metric('inferry_refusals_total{status="503"}') == outcomes[503]
        wait_until(lambda: server.metric("inferry_queued_bytes") == 0)


def spoiled(data, chance):
    data = bytearray(data[: chance.choice([None, chance.randrange(1, len(data))])])
    for _ in range(chance.randrange(3)):
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def mixed_requests(server, count, seed):
    """Good and malformed by turns, on both transports. Counts what came back."""
    chance, outcomes, rows = random.Random(seed), Counter(), own_rows(0, 2)
    message = service_pb2.ModelInferRequest(model_name="adder", raw_input_contents=[rows.tobytes()])
    message.inputs.add(name="x", datatype="FP32", shape=rows.shape)
    bodies = [("/v2/models/adder/infer", json.dumps(as_json(rows)).encode())]
    bodies += [("/v1/models/adder:predict", json.dumps({"instances": rows.tolist()}).encode())]
    bodies += [("/v1/models/colors:predict", picture) for picture in PICTURES.values()]
    address = f"127.0.0.1:{server.ports['grpc']}"
    with server.connection() as connection, grpc.insecure_channel(address) as channel:
        remote = channel.unary_unary("/inference.GRPCInferenceService/ModelInfer")
        for turn in range(count):
            change = (lambda data: spoiled(data, chance)) if turn % 2 else bytes
            path, body = chance.choice(bodies)
            if turn % 20 == 19:
                with server.socket(chance.choice(["http", "grpc"])) as raw:
                    raw.sendall(
                        change(
                            b"POST %s HTTP/1.1\r\nContent-Length: 999\r\n\r\n" % path.encode()
                            + body
                        )
                    )
                continue
            try:
                is_grpc = chance.random() < 0.3
                answered = (
                    remote(change(message.SerializeToString()))
                    if is_grpc
                    else exchange(connection, path, change(body))[0] == 200
                )
            except grpc.RpcError:
                answered = False
            assert answered or turn % 2
            outcomes[bool(answered)] += 1
    return outcomes


@pytest.fixture
def soaked(tmp_path):
    with Server(adder(tmp_path / "adder.onnx"), color_classifier(tmp_path / "colors")) as server:
        yield server
        wait_until(lambda: server.metric(("inferry_queued_bytes", "nv_inference_pending")) == 0)


@pytest.mark.sanitized
def test_malformed_requests_cost_only_themselves(soaked):
    assert mixed_requests(soaked, 3000, 0)[False] > 500


def test_memory_is_flat(soaked):
    """Over 200,000 requests with ./dev test --full."""
    count = 200_000 if settings().max_examples > 1000 else 10_000
    mixed_requests(soaked, count // 5, 1)
    before = soaked.megabytes()
    outcomes = mixed_requests(soaked, count, 2)
    print(f"{outcomes}: {before:.1f} MB, then {soaked.megabytes():.1f} MB")
    assert soaked.megabytes() < before + 8
