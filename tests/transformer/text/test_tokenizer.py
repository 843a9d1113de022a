import unicodedata

import pytest

from transformer import InputError
from transformer.text import END, UNKNOWN, Tokenizer

SENTENCES = [
    'She said, "It\'s a (well-known) café" - twice... for $3.50!',
    "அவள் பூங்காவில் நடக்கிறாள்.",
    "他在公园里散步。",
    "او می\u200cرود، شاید؟",
    "Hello 👩\u200d🔬 ▁ under_score",
    "<pad> <unk> <s> </s> PAD SOS EOS a<s>b",
]
every_kind = pytest.mark.parametrize("kind", ["bpe", "word", "char"])


@every_kind
def test_any_script_comes_back_as_it_went_in_even_after_saving(kind):
    trained = Tokenizer.train(SENTENCES, kind)
    for tokenizer in (trained, Tokenizer.from_json(trained.to_json())):
        for sentence in SENTENCES:
            *ids, last = tokenizer.encode(sentence)
            assert last == END
            assert min(ids) > END, "text became a special token"
            assert tokenizer.decode(ids) == sentence


@every_kind
def test_accents_and_white_space_have_one_spelling(kind):
    tokenizer = Tokenizer.train(["café au lait"], kind)
    typed = unicodedata.normalize("NFD", " café\u00a0au \u2028\tlait\r\n")
    assert tokenizer.encode(typed) == tokenizer.encode("café au lait")
    assert tokenizer.encode(" ") == [END]


@pytest.mark.parametrize(
    ("kind", "size", "tokens"),
    [
        ("char", 100, ["l", "o", "w", ",", " ", "s", "l", "o", "w"]),
        ("word", 100, ["low", ", ", "slow"]),
        ("bpe", 100, [" low", ",", " slow"]),
        ("bpe", 13, [" low", ",", " ", "s", "low"]),
        ("word", 5, ["low", "<unk>", "<unk>"]),
    ],
)
def test_each_kind_cuts_its_own_way(kind, size, tokens):
    tokenizer = Tokenizer.train(["low low low, slow"], kind, size)
    assert tokenizer.tokens(tokenizer.encode("low, slow")[:-1]) == tokens


def test_a_word_list_loses_no_word_and_gains_none():
    words = ["aardvark", "PAD", "SOS", "EOS", "UNK", "<pad>", "<unk>", "NA", "aardvark", "don't", "நடக்கிறாள்"]
    tokenizer = Tokenizer.train(["zebra, aardvark!"], "word", size=5, words=words)
    assert [tokenizer.decode(tokenizer.encode(word)) for word in words] == words
    assert min(index for word in words for index in tokenizer.encode(word)[:-1]) > END
    assert tokenizer.decode(tokenizer.encode("zebra, aardvark zebra!")) == "<unk>, aardvark <unk>!"


@every_kind
def test_punctuation_is_removed_in_any_script(kind):
    text = "¿Qué? «oui», 好。 नमस्ते। لا؟ don’t"
    tokenizer = Tokenizer.train([text], kind, strip_punctuation=True)
    assert tokenizer.decode(tokenizer.encode(text)) == "Qué oui 好 नमस्ते لا dont"


def test_an_unseen_character_is_unknown():
    assert Tokenizer.train(["ab"], "char").encode("aж")[1] == UNKNOWN


@pytest.mark.parametrize("index", [-1, 6])
def test_an_id_out_of_range_is_refused(index):
    with pytest.raises(InputError, match=f"from 0 to 5, not {index}"):
        Tokenizer.train(["ab"], "char").decode([index])
