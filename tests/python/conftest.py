"""These tests need the frameworks and a GPU: `pytest tests/python --warpglass=h100`, or a real card."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: part of the subset that CI runs")


@pytest.fixture(scope="session")
def h100_record():
    """For tests that hold the GPU to the card's bits. Other GPUs run other machine code."""
    import card
    import torch

    card.keep_off_cudnn()
    record = card.read()
    return record if torch.cuda.get_device_name() == record["card"] else None
