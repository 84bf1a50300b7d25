"""The package's objects in forked and spawned workers."""

import gc
import multiprocessing
import os
import pickle
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import BLUE, CAT, GREEN, RED, assert_within, color_classifier, command, fails, noise

import inferry
from inferry import steps

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
ENGINES = ["onnxruntime", "openvino"]
COLORS = [RED, GREEN, BLUE] * 4
LABELS = ["red", "green", "blue"] * 4


def again(value):
    return pickle.loads(pickle.dumps(value))


def labels(model):
    results = [model(COLORS[0]), *model(COLORS[1:6]), *model.stream(COLORS[6:])]
    return [result.classes[0].label for result in results]


def in_fork(work):
    """What `work` returns in a child, which inherits everything and must end in good order."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(work()))
    child.start()
    try:
        child.join(60)
        assert child.exitcode == 0
        return ours.recv()
    finally:
        child.kill()


@contextmanager
def kept_busy(work):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fork_while_the_parent_is_at_work(tmp_path, engine):
    model = inferry.load(color_classifier(tmp_path), engine=engine, threads=2)
    with kept_busy(lambda: labels(model)):
        for _ in range(5):
            assert in_fork(lambda: labels(model)) == LABELS
    assert labels(model) == LABELS


@pytest.mark.parametrize("engine", ENGINES)
def test_a_child_and_its_child_reuse_no_threads_of_a_dropped_model(tmp_path, engine):
    folder = color_classifier(tmp_path)
    kept, dropped = (inferry.load(folder, engine=engine, threads=2) for _ in range(2))
    assert labels(kept) == labels(dropped) == LABELS
    del dropped
    assert in_fork(lambda: [labels(kept), in_fork(lambda: labels(kept))]) == [LABELS, LABELS]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_child_may_drop_what_it_inherited(tmp_path, engine):
    model = inferry.load(color_classifier(tmp_path), engine=engine, threads=2)
    held = [model, model.session, model.stream(COLORS), model.stream(COLORS)]
    assert next(held[2]).classes[0].label == next(held[3]).classes[0].label == "red"
    del model

    def drop():
        with fails("invalid_argument", "fork"):
            next(held[2])
        held.clear()
        gc.collect()
        return "dropped"

    assert in_fork(drop) == "dropped"
    assert len(list(held[2])) == len(COLORS) - 1


def test_a_child_that_leaves_through_the_interpreter(tmp_path):
    code = """if True:
        import os, sys, inferry
        model = inferry.load(sys.argv[1], engine="openvino", threads=2)
        stream = model.stream([sys.argv[2]] * 20)
        next(stream)
        if child := os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        print(model(sys.argv[2]).classes[0].label)
    """
    done = command("-c", code, color_classifier(tmp_path), CAT, program="python")
    assert (done.returncode, done.stdout) == (0, "red\n"), done.stderr


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_takes_the_objects_and_gives_back_their_answers(tmp_path, monkeypatch, method):
    monkeypatch.chdir(color_classifier(tmp_path))
    model = inferry.load(".", top_k=2, classes=None, limits=inferry.Limits(max_pixels=10_000))
    preprocess = inferry.Preprocess.from_config("inferry.yaml")
    sessions = [model.session, inferry.Session((tmp_path / "model.onnx").read_bytes())]
    monkeypatch.chdir("/")
    with multiprocessing.get_context(method).Pool(1) as pool:

        def there(function, *arguments):
            return pool.apply_async(function, arguments).get(60)

        results = there(model, [*COLORS, CAT])
        assert [each.to_dict() for each in results] == [
            each.to_dict() for each in model([*COLORS, CAT])
        ]
        assert len(results[0].classes) == 2
        assert results[-1].error.code == "limit_exceeded"
        with fails("not_found", "missing.jpg"):
            there(model, "missing.jpg")
        batch = there(preprocess, [RED, BLUE])
        assert_within(batch, preprocess([RED, BLUE]))
        for session in sessions:
            assert_within(there(session.run, {"x": batch})["y"], [[10, 0, 0], [0, 0, 10]], 1e-4)


class Colors:
    def __init__(self, folder):
        self.model = inferry.load(folder, engine="openvino")
        self.preprocess = inferry.Preprocess([steps.resize(size=(4, 4))])

    def __len__(self):
        return len(COLORS)

    def __getitem__(self, index):
        picture = COLORS[index]
        return np.from_dlpack(self.preprocess(picture))[0], self.model(picture).classes[0].label


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers(tmp_path, method):
    from torch.utils.data import DataLoader

    dataset = Colors(color_classifier(tmp_path))
    assert labels(dataset.model) == LABELS
    loader = DataLoader(
        dataset, len(COLORS) // 2, num_workers=2, multiprocessing_context=method, timeout=120
    )
    batches = list(loader)
    assert [label for _, names in batches for label in names] == LABELS
    assert_within(np.concatenate([pixels for pixels, _ in batches]), dataset.preprocess(COLORS))


def test_data_loader_workers_divide_the_cores():
    from torch.utils.data import DataLoader

    class Threads:
        formats, inputs, outputs = ("threads",), (), ()

        def check_available(self): ...

        def load(self, source, options):
            self.threads = options.threads
            return self

        def run(self, inputs):
            return [np.array(self.threads)]

    def count(session):
        return int(session.run({})["output_0"].numpy())

    cores = len(os.sched_getaffinity(0))
    inferry.register_engine("threads", Threads())
    try:
        sessions = [inferry.Session(b"x", format="threads", threads=asked) for asked in (0, 3)]
        loader = DataLoader(
            sessions, None, num_workers=cores, collate_fn=count, multiprocessing_context="fork"
        )
        assert list(loader) == [1, 3]
    finally:
        inferry.register_engine("threads", None)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "bfloat16", "float64"])
def test_a_pickled_tensor_is_a_dense_copy(dtype):
    tensor = inferry.Tensor(noise(5, 4)).cast(dtype)[::-2, 1:]
    copy = again(tensor)
    assert (copy.dtype, copy.is_contiguous) == (dtype, True)
    assert_within(copy.cast("float64"), tensor.cast("float64"))


def test_other_pickled_values():
    assert again(inferry.Tensor([b"a\0", b""])).numpy().tolist() == [b"a\0", b""]
    assert again(inferry.Tensor.empty([0, 3])).shape == (0, 3)
    info = again(inferry.TensorInfo("x", "int8", ["batch", 3, None]))
    assert (info.name, info.dtype, info.shape) == ("x", "int8", ("batch", 3, None))
    assert_within(inferry.decode(again(inferry.Picture(RED, "bgr"))), BLUE)
    planes = inferry.Picture.from_planes(*(noise(side, side)[..., 0] for side in (4, 2, 2)))
    assert_within(inferry.decode(again(planes)), inferry.decode(planes))
    batch = inferry.Preprocess([steps.pad(batch=True)])([noise(4, 6), noise(5, 3)])
    assert_within(again(batch).mask, batch.mask)
    assert [each.original_size for each in again(batch).mappings] == [(4, 6), (5, 3)]


MASK = inferry.Mask(np.eye(3))
CORNERS = [[0, 0], [2, 0], [2, 1], [0, 1]]
THING = inferry.Object(1, 0.5, [0, 1, 2, 3], mask=MASK, keypoints=[[1, 2, 1]], polygon=CORNERS)


@pytest.mark.parametrize(
    "answer",
    [
        {"objects": [THING]},
        {"mask": np.eye(12, 10, dtype=np.int32)},
        {"map": np.eye(12, 10)},
        {"embedding": [0.25, 4.0]},
        {"lines": [inferry.TextLine("né", 0.5, CORNERS)]},
    ],
    ids=lambda answer: next(iter(answer)),
)
def test_pickled_results_of_each_task(tmp_path, answer):
    model = inferry.load(
        color_classifier(tmp_path), postprocess=lambda *_: inferry.Result(**answer)
    )
    result = model(RED)
    assert again(result).to_json() == result.to_json()
    assert again(result).timing == result.timing
    entries = result.objects + result.segments + result.lines
    assert repr(again(entries)) == repr(entries)


def test_a_pickled_result_keeps_raw_outputs_and_finds_its_file(tmp_path):
    raw = inferry.load(color_classifier(tmp_path), raw=True)(CAT)
    assert again(raw).to_json() == raw.to_json()
    result = inferry.load(tmp_path)(CAT)
    assert_within(again(result).draw(), again(result.draw()))
