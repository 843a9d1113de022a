import pytest

from tests.transformer.helpers import small_model
from transformer import PRESETS, InputError
from transformer.models import Config, EncoderDecoder, build_model
from transformer.text import END, make_batch


def test_an_id_out_of_range_is_an_error(device):
    with pytest.raises(IndexError, match="0 to 10"):
        small_model(device).loss(make_batch([([11, END], [4, END])], device)).item()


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
