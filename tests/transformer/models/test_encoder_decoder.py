import numpy as np
import pytest

import minigrad
from tests.transformer.helpers import random_examples, small_model, to_numpy
from transformer import PRESETS, InputError
from transformer.models import Config, EncoderDecoder, build_model
from transformer.text import END, PAD, START, make_batch

both_norms = pytest.mark.parametrize("norm", ["pre", "post"])


@both_norms
def test_every_parameters_gradient_matches_finite_differences(device, norm):
    """A slope along a random direction tests all of a parameter's entries at once."""
    model, batch = small_model(device, norm=norm, layers=1), make_batch(random_examples(seed=2), device)
    model.loss(batch, 0.1).backward()
    rng, step = np.random.default_rng(0), 1e-6
    for name, weight in model.named_parameters():
        direction = minigrad.tensor(rng.normal(size=tuple(weight.shape)), device=device)
        with minigrad.no_grad():
            original, losses = weight.clone(), []
            for sign in (1, -1):
                weight.copy_(original + sign * step * direction)
                losses.append(model.loss(batch, 0.1).item())
            weight.copy_(original)
        slope = (losses[0] - losses[1]) / (2 * step)
        assert (weight.grad * direction).sum().item() == pytest.approx(slope, rel=1e-6, abs=1e-8), name


@both_norms
def test_future_tokens_change_nothing(device, norm):
    model, source = small_model(device, norm=norm), minigrad.tensor([[5, 6, END]], device=device)
    target = [START, 4, 5, 6, 7]
    logits = to_numpy(model(source, minigrad.tensor([target], device=device)))[0]
    for first_changed in range(1, len(target)):
        changed = target[:first_changed] + [9] * (len(target) - first_changed)
        other = to_numpy(model(source, minigrad.tensor([changed], device=device)))[0]
        np.testing.assert_array_equal(other[:first_changed], logits[:first_changed])
        assert np.abs(other[first_changed] - logits[first_changed]).max() > 1e-3


@both_norms
def test_padding_changes_neither_the_loss_nor_any_gradient(device, norm):
    examples = random_examples(seed=3)
    tokens = sum(len(target) for _, target in examples)
    padded, one_by_one = small_model(device, norm=norm), small_model(device, norm=norm)
    batch = make_batch(examples, device)
    assert (batch.source == PAD).any() and (batch.target == PAD).any()

    loss = padded.loss(batch)
    expected = sum(one_by_one.loss(make_batch([example], device)) * len(example[1]) / tokens for example in examples)
    loss.backward()
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=0, abs=1e-12)
    for weight, other in zip(padded.parameters(), one_by_one.parameters(), strict=True):
        np.testing.assert_allclose(to_numpy(weight.grad), to_numpy(other.grad), rtol=0, atol=1e-12)


@both_norms
def test_cached_steps_give_the_logits_of_one_whole_pass(device, norm):
    model, batch = small_model(device, norm=norm), make_batch(random_examples(seed=4), device)
    whole, state = to_numpy(model(batch.source, batch.target)), model.start(batch.source)
    for position in range(batch.target.shape[1]):
        logits = model.step(batch.target[:, position], state)
        np.testing.assert_allclose(to_numpy(logits), whole[:, position], rtol=0, atol=1e-12)


def test_dropout_acts_only_in_training(device):
    model, batch = small_model(device, dropout=0.3), make_batch(random_examples(seed=5), device)
    assert model.loss(batch).item() != model.loss(batch).item()
    assert model.eval().loss(batch).item() == small_model(device).loss(batch).item()


def test_an_id_out_of_range_is_an_error(device):
    with pytest.raises(IndexError, match="0 to 10"):
        small_model(device).loss(make_batch([([11, END], [4, END])], device)).item()


@both_norms
def test_parameters_are_counted_without_building(device, norm):
    model = small_model(device, norm=norm)
    assert EncoderDecoder.count_parameters(model.config) == sum(weight.numel() for weight in model.parameters())


def test_the_base_preset_has_the_papers_size():
    base = PRESETS["base"]
    config = Config(base.vocabulary_size, base.width, base.heads, base.layers, base.feed_forward, norm=base.norm)
    assert EncoderDecoder.count_parameters(config) == pytest.approx(65e6, rel=0.05)  # the paper's table 3


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"heads": 3}, "8 cannot be shared among 3 heads"),
        ({"layers": 0}, "layers must be a whole number"),
        ({"width": 8.0}, "width must be a whole number"),
        ({"dropout": 1.0}, "dropout must be at least 0 and less than 1"),
        ({"norm": "middle"}, "pre, post"),
        ({"width": 10**6}, "the limit is a billion"),
    ],
)
def test_impossible_sizes_are_refused(sizes, message):
    usual = {"vocabulary_size": 9, "width": 8, "heads": 2, "layers": 1, "feed_forward": 8}
    with pytest.raises(InputError, match=message):
        build_model("transformer", Config(**usual | sizes))
