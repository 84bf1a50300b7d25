import numpy as np
import pytest
from helpers import assert_within, fails, onnx_model
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper
from tokenizers import Tokenizer

import inferry
from inferry import Via


def echo(length="length"):
    """Gives back its `ids` and `mask` as it got them."""
    kinds = {
        "ids": (TensorProto.INT32, ["batch", length]),
        "mask": (TensorProto.BOOL, ["batch", length]),
    }
    nodes = [helper.make_node("Identity", [name], [f"same_{name}"]) for name in kinds]
    model = onnx_model(nodes, kinds, {f"same_{name}": kind for name, kind in kinds.items()})
    return inferry.Session(model.SerializeToString(), engine="onnxruntime")


def packed(sequences):
    return np.array([value for sequence in sequences for value in sequence], np.int64), np.cumsum(
        [0, *map(len, sequences)]
    )


@given(st.lists(st.lists(st.integers(-1000, 1000), max_size=6), max_size=5))
def test_ragged_pads_masks_and_unpads(sequences):
    values, offsets = packed(sequences)
    inputs = {"ids": Via("ragged", values, offsets, -7, also=["mask"])}
    padded, mask = (tensor.numpy() for tensor in echo().run(inputs).values())
    longest = max(map(len, sequences), default=0)
    assert padded.tolist() == [
        sequence + [-7] * (longest - len(sequence)) for sequence in sequences
    ]
    assert mask.tolist() == [[i < len(sequence) for i in range(longest)] for sequence in sequences]
    assert_within(echo().run(inputs, {"same_ids": Via("ragged", offsets)})["same_ids"], values)


def test_ragged_pads_to_a_fixed_length():
    session = echo(3)
    assert session.run({"ids": Via("ragged", [1, 2, 3], [0, 1, 3], also=["mask"])})[
        "same_ids"
    ].numpy().tolist() == [[1, 0, 0], [2, 3, 0]]
    with fails("invalid_argument", "[batch, 3]", "[1, 4]"):
        session.run({"ids": Via("ragged", [1, 2, 3, 4], [0, 4], also=["mask"])})


@pytest.mark.parametrize(
    ("values", "offsets", "word"),
    [
        ([1, 2], [1, 2], "starts at 0"),
        ([1, 2], [0, 2, 1], "never falls"),
        ([1, 2], [0, 3], "end at 3"),
        ([2**40], [0, 1], "does not fit"),
        ([1], [0.0, 1.0], "float64"),
    ],
)
def test_bad_ragged_input(values, offsets, word):
    with fails("invalid_argument", "input 'ids'", word):
        echo().run({"ids": Via("ragged", values, offsets, also=["mask"])})


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
def test_each_sentence_of_a_ragged_batch_gets_the_embedding_that_it_gets_alone(engine):
    name = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.no_padding()
    sentences = [
        "A cat.",
        "The quick brown fox jumps over the lazy dog, twice.",
        "Ragged batches need masks.",
    ]
    tokens = [tokenizer.encode(sentence).ids for sentence in sentences]
    session = inferry.Session(name, engine=engine)
    values, offsets = packed(tokens)
    inputs = {
        "input_ids": Via("ragged", values, offsets, also=["attention_mask"]),
        "token_type_ids": Via("ragged", 0 * values, offsets),
    }
    states = session.run(inputs, {"last_hidden_state": Via("ragged", offsets)})["last_hidden_state"]
    for ids, together in zip(tokens, np.split(states.numpy(), offsets[1:-1]), strict=True):
        row = np.array([ids])
        alone = session.run(
            {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": 0 * row}
        )
        assert_within(together, alone["last_hidden_state"][0], 1e-4)


class Letters:
    def to_engine(self, given, inputs, stream):
        codes = np.array([list(given[0].numpy().item())])
        return [codes, codes > 0][: len(inputs)]

    def from_engine(self, output, given, stream):
        return bytes(output.numpy()[0].tolist()).decode()


def test_users_register_converters():
    inferry.register_converter("letters", Letters())
    try:
        outputs = echo().run(
            {"ids": Via("letters", "hello", also=["mask"])}, {"same_ids": Via("letters")}
        )
    finally:
        inferry.register_converter("letters", None)
    assert outputs["same_ids"].numpy().item() == b"hello"
    with fails("invalid_argument", "unknown converter 'letters'"):
        echo().run({"ids": Via("letters", "hello")})
    with fails("invalid_argument", "taken"):
        inferry.register_converter("default", Letters())
