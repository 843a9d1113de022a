import pytest

import minigrad
from minigrad.autograd import detect_anomaly, set_detect_anomaly
from tests.oracle import assert_same_result


def test_modes_as_blocks_calls_and_decorators(device):
    def program(lib, device):
        x, seen = lib.ones(1, device=device, requires_grad=True), []

        def look():
            seen.append((x * 2).requires_grad)

        @lib.no_grad()
        def generator():
            for _ in range(2):
                yield look()

        for _ in generator():
            look()
        for decorator in (lib.no_grad, lib.no_grad(), lib.inference_mode(), lib.set_grad_enabled(False)):
            look()
            decorator(look)()
        with pytest.raises(KeyError), lib.set_grad_enabled(False):
            lib.enable_grad()(look)()
            look()
            raise KeyError
        look()
        lib.set_grad_enabled(False)
        seen.append(lib.is_grad_enabled())
        lib.set_grad_enabled(True)
        return seen

    assert_same_result(program, device)


def test_an_anomaly_born_in_backward_names_the_op_and_the_line(device):
    x = minigrad.zeros(1, device=device, requires_grad=True)
    with detect_anomaly():
        root = x.sqrt()
        with pytest.raises(RuntimeError, match=r"backward of Sqrt returned nan.*\n.*test_modes.py:\d+: root = x.sqrt"):
            (root * 0).backward()


def test_an_anomaly_born_in_forward_is_traced_to_its_birth(device):
    x = minigrad.ones(1, device=device, requires_grad=True)
    with detect_anomaly():
        logarithm = (-x).log()
        with pytest.raises(RuntimeError, match=r"Log made a NaN at\n.*: logarithm = "):
            (logarithm + 1).exp().backward()


def test_detection_can_be_switched_off_again(device):
    x = minigrad.zeros(1, device=device, requires_grad=True)
    set_detect_anomaly(True)
    try:
        with set_detect_anomaly(False):
            (x.sqrt() * 0).backward()
        with pytest.raises(RuntimeError, match="nan"):
            (x.sqrt() * 0).backward()
    finally:
        set_detect_anomaly(False)
    (x.sqrt() * 0).backward()
    assert x.grad.isnan().item()
