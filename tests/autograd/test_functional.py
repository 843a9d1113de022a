import numpy as np
import pytest

from tests.oracle import assert_agrees, assert_same_error, assert_same_result

X, Y = np.array([[0.5, -1.0], [2.0, 0.3]]), np.array([1.5, -0.2])


def vector(x, y):
    return (x * y).softmax(0), y.sin()


def scalar(x, y):
    return (x @ y).tanh().sum() * y[0]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda f, x, y, **options: f.vjp(vector, (x, y), (x * 2, y + 1), **options)[1],
        lambda f, x, y, **options: f.jvp(vector, (x, y), (x * 2, y + 1), **options)[1],
        lambda f, x, y, **options: f.jvp(lambda x: x.sum().exp(), x, x, **options),
        lambda f, x, y, **options: f.jacobian(vector, (x, y), **options)[0],
        lambda f, x, y, **options: f.jacobian(lambda x: x * x.T, x, **options),
        lambda f, x, y, **options: sum(f.hessian(scalar, (x, y), **options), ()),
        lambda f, x, y, **options: f.hvp(scalar, (x, y), (x, y), **options)[1],
        lambda f, x, y, **options: f.vhp(lambda y: y.prod() ** 2, y, y, **options),
    ],
)
def test_against_pytorch(call, create_graph, device):
    def program(lib, x, y):
        x, y = (x, y) if create_graph else (x.detach(), y.detach())
        return call(lib.autograd.functional, x, y, create_graph=create_graph)

    assert_agrees(program, X, Y, device=device, smooth=create_graph)


def test_an_unused_input_gets_zeros_unless_strict(device):
    def program(lib, device, strict=False):
        x = lib.ones(2, device=device)
        return lib.autograd.functional.jacobian(lambda x, y: x * 2, (x, x), strict=strict)

    assert_same_result(program, device)
    assert_same_error(lambda lib, device: program(lib, device, strict=True), device, "independent")


def test_the_fifth_derivative(device):
    def program(lib, device):
        x = lib.tensor([0.3, -1.0], dtype=lib.float64, device=device, requires_grad=True)
        y, found = lib.nn.functional.gelu(x).log_softmax(0)[0], []
        for _ in range(5):
            found += lib.autograd.grad(y, x, create_graph=True)
            y = found[-1][0]
        return found

    assert_same_result(program, device)
