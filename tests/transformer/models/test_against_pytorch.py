"""The whole model's loss, gradients and training against an independent PyTorch model, in float64."""

import pytest

import minigrad
from tests.transformer.helpers import random_examples, small_model, to_numpy
from transformer.text import make_batch
from transformer.training import train_step

torch = pytest.importorskip("torch")
from tests.transformer.models.reference import Reference, in_pytorch_layout  # noqa: E402

pytestmark = pytest.mark.parametrize("norm", ["pre", "post"])


def weights_of(model):
    return in_pytorch_layout({name: to_numpy(weight) for name, weight in model.named_parameters()})


def twins(device, norm):
    model = small_model(device, norm=norm)
    reference = Reference(model.config)
    reference.load_state_dict(weights_of(model))
    return model, reference


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_loss_and_every_gradient(device, norm, smoothing):
    model, reference = twins(device, norm)
    examples = random_examples(seed=1)
    loss, expected = model.loss(make_batch(examples, device), smoothing), reference.loss(examples, smoothing)
    loss.backward()
    expected.backward()

    assert loss.item() == pytest.approx(expected.item(), rel=0, abs=1e-8)
    gradients = in_pytorch_layout({name: to_numpy(weight.grad) for name, weight in model.named_parameters()})
    expected_gradients = {name: weight.grad for name, weight in reference.named_parameters()}
    torch.testing.assert_close(gradients, expected_gradients, rtol=0, atol=1e-8)


def test_twenty_adam_steps(device, norm):
    model, reference = twins(device, norm)
    optimizer, their_optimizer = minigrad.optim.Adam(model.parameters()), torch.optim.Adam(reference.parameters(), 0.01)
    for step in range(20):
        examples = random_examples(seed=step)
        loss = train_step(model, optimizer, make_batch(examples, device), rate=0.01, label_smoothing=0.1)

        their_optimizer.zero_grad()
        expected = reference.loss(examples, 0.1)
        expected.backward()
        torch.nn.utils.clip_grad_norm_(reference.parameters(), 1.0)
        their_optimizer.step()
        assert loss == pytest.approx(expected.item(), rel=0, abs=1e-8)
    torch.testing.assert_close(weights_of(model), dict(reference.state_dict()), rtol=0, atol=1e-8)
