import pytest
import torch
from card import digest
from draws import DRAWS, draw
from operators import OPERATORS, evaluate
from transformer import train

QUICK = {"add", "gelu", "sum", "softmax", "sort", "gather", "layer_norm", "cross_entropy", "linear", "conv2d", "randn"}


def cases(names):
    return [pytest.param(name, marks=[pytest.mark.quick] if name in QUICK else []) for name in names]


@pytest.mark.parametrize("name", cases(OPERATORS))
def test_operator_agrees_with_the_cpu_and_the_card(name, h100_record):
    results = evaluate(name, "cuda")
    torch.testing.assert_close(results, evaluate(name, "cpu"))
    if h100_record and not OPERATORS[name].uses_blas and h100_record[f"operator {name}"]:
        expected = h100_record[f"operator {name}"]
        assert [bits and digest(tensor) for tensor, bits in zip(results, expected)] == expected


@pytest.mark.parametrize("name", cases(DRAWS))
def test_random_numbers_repeat_and_are_the_cards(name, h100_record):
    numbers = draw(name)
    assert torch.equal(numbers, draw(name))
    assert len(numbers.unique()) > 1
    if h100_record and h100_record[f"draw {name}"]:
        assert [digest(numbers)] == h100_record[f"draw {name}"]


def test_transformer_trains_with_the_cards_losses(h100_record):
    losses = train()
    assert losses[-1] < losses[0] - 1
    if h100_record:
        assert losses == pytest.approx(h100_record["losses"], abs=h100_record["tolerance"], rel=0)
