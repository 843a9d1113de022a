"""Shards give the gradient of the whole batch. Under `mpiexec`, this file is also the program that each rank runs."""

import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import minigrad
from minigrad import autograd, nn
from minigrad.nn import functional as F
from minigrad.parallel import Workers, mpi_ranks
from tests.mpi import MPIEXEC, needs_mpi

CUTS = [[0, 7], [0, 1, 7], [0, 0, 2, 3, 7], list(range(8))]  # whole, uneven, with an empty shard, and row by row


class Tagger(nn.Module):
    """Has a frozen parameter, an unused one, and one that only the first row uses."""

    def __init__(self):
        super().__init__()
        self.embedding, self.output, self.unused = nn.Embedding(5, 3), nn.Linear(3, 5), nn.Linear(2, 2)
        self.first_only = nn.Parameter(minigrad.randn(3))
        self.output.bias.requires_grad = False

    def loss(self, rows):
        sentences = [[4, 1, 3, 2][: 1 + row % 4] for row in rows]
        padded = [ids + [0] * (max(map(len, sentences)) - len(ids)) for ids in sentences]
        ids = minigrad.tensor(padded, device=self.first_only.device)
        x = self.embedding(ids)
        if rows[0] == 0:
            x = minigrad.cat([x[:1] * self.first_only, x[1:]])
        return F.cross_entropy(self.output(x).flatten(0, 1), ids.flatten(), ignore_index=0)


def assert_same_as_the_whole_batch(workers, cuts, device="cpu"):
    minigrad.manual_seed(0)
    model = Tagger().double().to(device)
    (expected_loss := model.loss(range(7))).backward()
    expected = [parameter.grad for parameter in model.parameters()]
    model.zero_grad()

    shards = list(map(range, cuts, cuts[1:]))
    sizes = [sum(1 + row % 4 for row in rows) for rows in shards]
    assert workers.mean(model.loss, shards, sizes) == pytest.approx(expected_loss.item(), rel=1e-12)
    for times in (1, 2):  # Gradients add up, as after two calls of `backward`.
        loss = workers.backward(model.loss, shards, sizes, model.parameters())
        assert loss.item() == pytest.approx(expected_loss.item(), rel=1e-12)
        assert [parameter.grad is None for parameter in model.parameters()] == [grad is None for grad in expected]
        for parameter, grad in zip(model.parameters(), expected, strict=True):
            if grad is not None:
                np.testing.assert_allclose(parameter.grad.cpu().numpy(), times * grad.cpu().numpy(), atol=1e-14)
    assert sum(grad is None for grad in expected) == 3


def blas_threads():
    """Empty where the library, like Apple's, has no such setting."""
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("cuts", CUTS)
def test_threads_give_the_whole_batchs_gradient(threads, cuts, device):
    with Workers(threads) as workers:
        assert_same_as_the_whole_batch(workers, cuts, device)


@needs_mpi
@pytest.mark.parametrize(("ranks", "task", "status"), [(3, "agree", 0), (2, "fail", 1)])
def test_ranks_give_it_too_and_an_error_on_one_ends_them_all(ranks, task, status):
    command = [MPIEXEC, "-n", str(ranks), sys.executable, "-m", "tests.test_parallel", task]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=60)
    assert bool(result.returncode) == status, result.stderr
    assert "ZeroDivisionError" in result.stderr if status else result.stdout.count("agreed") == ranks


def test_shards_run_at_the_same_time_and_are_summed_in_their_own_order():
    weight, last_done = minigrad.ones((), requires_grad=True), threading.Event()

    def loss_of(value):
        assert value == 1 or last_done.wait(timeout=10)
        last_done.set()
        return weight * value

    with Workers(3) as workers:
        workers.backward(loss_of, [3e30, -3e30, 1], [1, 1, 1], [weight])
    assert weight.grad.item() == pytest.approx(1 / 3)  # In any other order, the 1 is rounded away.


def test_masks_follow_the_seed_and_differ_between_shards_and_steps():
    def masks(threads, seed):
        minigrad.manual_seed(seed)
        weight, seen = minigrad.ones(64, requires_grad=True), {}

        def loss_of(shard):
            dropped = F.dropout(weight, 0.5)
            seen[shard] = tuple(dropped.tolist())
            return dropped.mean()

        with Workers(threads) as workers:
            for step in range(2):
                workers.backward(loss_of, [(step, number) for number in range(3)], [1, 1, 1], [weight])
        return seen, minigrad.rand(()).item()

    assert masks(1, seed=0) == masks(2, seed=0) == masks(3, seed=0)
    assert len({*masks(3, seed=0)[0].values(), *masks(3, seed=1)[0].values()}) == 12


@pytest.mark.parametrize(("cores", "allowed", "expected"), [(1, 2, 1), (4, 1, 1), (2, 2, 2)])
def test_one_thread_leaves_its_cores_to_blas(monkeypatch, cores, allowed, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    with threadpool_limits(allowed), Workers(1):
        assert blas_threads() <= {expected}


def test_each_gradient_has_its_own_memory():
    a, b = (minigrad.ones(2, requires_grad=True) for _ in range(2))
    Workers(1).backward(lambda _: (a + b).sum(), [None], [1], [a, b, a])
    a.grad *= 2
    assert (a.grad.tolist(), b.grad.tolist()) == ([2, 2], [1, 1])


def test_an_error_in_a_thread_is_raised_and_leaves_nothing_behind():
    weight = minigrad.ones((), requires_grad=True)

    def loss_of(divisor):
        assert blas_threads() <= {1}
        return weight * (1 / divisor)

    with threadpool_limits(2):
        before = blas_threads(), threading.active_count()
        with pytest.raises(ZeroDivisionError), Workers() as workers:
            assert workers.threads == 4
            workers.backward(loss_of, [1, 0, 2], [1, 1, 1], [weight])
        assert (blas_threads(), threading.active_count()) == before and weight.grad is None


def test_anomaly_detection_sees_every_shard():
    weight = minigrad.zeros((), requires_grad=True)
    with Workers(2) as workers, pytest.raises(RuntimeError, match="(?i)nan"), autograd.detect_anomaly():
        workers.backward(lambda shift: (weight + shift).sqrt(), [1, -1], [1, 1], [weight])


@pytest.mark.parametrize("sizes", [[1], [0, 0], [2, -1]])
def test_sizes_that_do_not_fit_are_refused(sizes):
    weight = minigrad.ones((), requires_grad=True)
    with pytest.raises(ValueError, match="a size for each of the 2 shards"):
        Workers(1).backward(weight.mul, [1, 2], sizes, [weight])


def test_no_threads_and_no_parameters_are_refused():
    with pytest.raises(ValueError, match="above 0"):
        Workers(0)
    with pytest.raises(ValueError, match="No parameter requires a gradient"):
        Workers(1).backward(minigrad.tensor, [1.0], [1], iter([]))


if __name__ == "__main__":
    joblib.cpu_count = lambda: 6
    with Workers(ranks=mpi_ranks()) as workers:
        assert workers.threads == 6 // mpi_ranks().size
        if sys.argv[1] == "fail":
            workers.mean(lambda divisor: minigrad.tensor(1 / divisor), [1, 0], [1, 1])
        for cuts in CUTS:  # The first two leave some rank with no shard.
            assert_same_as_the_whole_batch(workers, cuts)
    print("agreed")
