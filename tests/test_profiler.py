"""The profiler's figures are checked on a clock that moves only when a test moves it."""

import threading
import types

import pytest

import minigrad
from minigrad import nn, profiler
from minigrad.core import mode
from minigrad.profiler import ProfilerActivity, profile, record_function
from minigrad.utils.checkpoint import checkpoint


@pytest.fixture
def spend(monkeypatch):
    """A function that lets some milliseconds pass."""
    spent = [0]
    monkeypatch.setattr(profiler, "time", types.SimpleNamespace(perf_counter_ns=lambda: sum(spent) * 10**6))
    return spent.append


def figures(prof, name="count"):
    return {row.key: getattr(row, name) for row in prof.key_averages()}


def slow_square(spend):
    class Square(minigrad.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            spend(2)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            spend(5)
            return grad * 2 * ctx.saved_tensors[0]

    return Square.apply


@pytest.mark.parametrize("create_graph", [False, True])
def test_each_op_and_rule_counts_once_and_the_ops_inside_them_not_at_all(device, create_graph):
    layer, x = nn.Linear(4, 4).to(device), minigrad.ones(3, 4, device=device, requires_grad=True)
    with profile() as prof:
        y = layer(layer(x)).tanh()
        minigrad.autograd.grad(y, x, x.detach(), create_graph=create_graph)
    assert figures(prof) == {"Linear": 2, "Tanh": 1, "TanhBackward": 1, "LinearBackward": 2}
    assert all(row.cpu_time_total > 0 for row in prof.key_averages())
    assert mode.observers == ()


def test_times_add_up(device, spend):
    square, x = slow_square(spend), minigrad.ones((), device=device, requires_grad=True)
    with profile() as prof:
        spend(3)
        with record_function("step"):
            with record_function("forward"):
                y = square(square(x))
                spend(1)
            minigrad.autograd.grad(y, x)
            spend(2)
    assert figures(prof, "self_cpu_time_total") == {
        "Square": 4000,
        "forward": 1000,
        "SquareBackward": 10000,
        "step": 2000,
    }
    assert figures(prof, "cpu_time_total") == {"Square": 4000, "forward": 5000, "SquareBackward": 10000, "step": 17000}
    assert [line.split() for line in prof.key_averages().table("cpu_time_total", row_limit=2).splitlines()[1:4]] == [
        ["step", "1", "10.0%", "2.000", "17.000", "17,000.0", "0.0"],
        ["SquareBackward", "2", "50.0%", "10.000", "10.000", "5,000.0", "0.0"],
        ["…", "and", "2", "more"],
    ]
    assert [line.split()[0] for line in str(prof).splitlines()[:3]] == ["Name", "SquareBackward", "Square"]
    assert "20.000 ms, 15.0% of it outside" in str(prof)


def test_memory_is_what_is_new_and_outlives_the_op(device):
    x = minigrad.ones(10, 100, device=device, requires_grad=True)
    with profile() as prof, record_function("all"):
        y = (x.reshape(1000) + x.detach().reshape(1000)).exp()
        minigrad.autograd.grad(y, x, y.detach())
    made = {key: size for key, size in figures(prof, "cpu_memory_usage").items() if size}
    assert made == {"Add": 4000, "Exp": 4000, "ExpBackward": 4000, "all": 12000}
    with profile() as prof:
        nn.functional.gelu(x)
    assert figures(prof, "self_cpu_memory_usage") == {"Gelu": 8000}  # it keeps a second array for backward


def test_what_the_walk_runs_between_rules_is_set_apart(device):
    x = minigrad.ones((), device=device, requires_grad=True)
    with profile() as prof:
        minigrad.autograd.grad(checkpoint(minigrad.exp, x), x)
    assert figures(prof) == {"Exp": 1, "Exp (in backward)": 1, "ExpBackward": 1}


def test_an_error_inside_the_block_loses_no_later_op():
    x, other = minigrad.ones(2, requires_grad=True), minigrad.ones(3)
    with profile() as prof:
        y = x.exp()
        y.detach().zero_()
        for failing in (lambda: x + other, lambda: y.backward(x)):
            with pytest.raises(RuntimeError):
                failing()
        x.sin()
    assert figures(prof)["Sin"] == 1 and not {"Add", "ExpBackward"} & set(figures(prof))


def test_another_threads_ops_are_not_seen():
    x = minigrad.ones(2)
    with profile() as prof:
        (thread := threading.Thread(target=x.exp)).start()
        thread.join()
        x.sin()
    assert figures(prof) == {"Sin": 1}


def test_it_waits_for_the_gpu_before_and_after_each_op(host_syncs):
    x = minigrad.ones(2, device="cuda")
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]):
        before = host_syncs()
        x.exp()
        assert host_syncs() == before + 2


def test_record_function_decorates_and_does_nothing_without_a_profile():
    step = record_function("step")(lambda: 7)
    with profile(profile_memory=False) as prof:
        step(), step()
    assert (step(), figures(prof)) == (7, {"step": 2})
    assert "Memory" not in str(prof)


def test_refusals():
    for options in ({"record_shapes": True}, {"with_stack": True}, {"activities": [ProfilerActivity.CUDA]}):
        with pytest.raises(NotImplementedError):
            profile(**options)
    with profile() as prof, pytest.raises(RuntimeError, match="after its `with` block"):
        prof.key_averages()
    with pytest.raises(RuntimeError, match="Make a new profile"), prof:
        pass
    with pytest.raises(NotImplementedError, match="group_by_input_shape"):
        prof.key_averages(group_by_input_shape=True)
    with pytest.raises(NotImplementedError, match="self_cpu_time_total"):
        prof.key_averages().table(sort_by="cuda_time_total")
