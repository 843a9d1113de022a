import csv
import gzip
import io
import json
import unicodedata

import pytest

from transformer import InputError, read_dataset, read_words

pd = pytest.importorskip("pandas")

PAIRS = [
    ("Two dogs, both brown; one cat.", "Zwei Hunde, beide braun; eine Katze."),
    ("NA", "null"),
    ("007", "2020-01-01"),
    ('"Stop," she said.', '"Halt'),
    ('"Yes"', 'Ja"'),
    ("one\u2028line", "Ein Mädchen"),
    ("அவள் நடக்கிறாள்.", "他在散步。"),
]
ROWS = [("en", "de"), *PAIRS]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_tsv(rows=ROWS):
    return "".join("\t".join(row) + "\n" for row in rows)


def as_json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


OBJECTS = [{"en": en, "de": de} for en, de in PAIRS]
SAVED = {
    "clean.csv": as_csv(),
    "CAPITALS.CSV": as_csv(),
    "zipped.csv.gz": gzip.compress(as_csv().encode()),
    "bom and crlf.csv": "\ufeff" + as_csv(lineterminator="\r\n"),
    "semicolons.csv": as_csv(delimiter=";"),
    "excel hint.csv": "sep=;\n" + as_csv(delimiter=";"),
    "tabs.csv": as_tsv(),
    "all quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "header case.csv": as_csv([(" EN ", " De"), *PAIRS]),
    "empty rows.csv": as_csv([(), *ROWS[:2], (), ("", ""), *ROWS[2:], (), ("", "")]),
    "title.csv": as_csv([("My sentences",), (), *ROWS]),
    "padded title.csv": as_csv([("My sentences", ""), *ROWS]),
    "title with a comma.csv": "My sentences, second draft\n\n" + as_csv(),
    "notes.csv": as_csv([("Exported", "today"), ("By", "me"), (), *ROWS]),
    "trailing separator.csv": as_csv([(*row, "") for row in ROWS]),
    "ids.csv": as_csv([(number or "id", *row) for number, row in enumerate(ROWS)]),
    "pandas index.csv": pd.DataFrame(OBJECTS).to_csv(),
    "decomposed.csv": unicodedata.normalize("NFD", as_csv()),
    "quotes are text.tsv": as_tsv(),
    "title.tsv": "My sentences\r\n" + as_tsv().replace("\n", "\r\n"),
    "from a spreadsheet.tsv": as_csv(delimiter="\t"),
    "all quoted.tsv": as_csv(delimiter="\t", quoting=csv.QUOTE_ALL),
    "flat.jsonl": as_json_lines(OBJECTS),
    "bom and blanks.jsonl": "\ufeff" + as_json_lines(OBJECTS).replace("\n", "\r\n\r\n"),
    "nested.jsonl": as_json_lines({"id": str(number), "translation": row} for number, row in enumerate(OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_same_pairs(write, name):
    path = write(name, SAVED[name])
    assert read_dataset(path).pairs == PAIRS
    assert read_dataset(path, ["de", "en"]).pairs == [(de, en) for en, de in PAIRS]


@pytest.mark.parametrize("rows", [OBJECTS, [{"id": 7, "translation": row} for row in OBJECTS]])
def test_parquet(tmp_path, rows):
    pytest.importorskip("pyarrow")
    pd.DataFrame([*rows, dict.fromkeys(rows[0])]).to_parquet(tmp_path / "pairs.parquet")
    assert read_dataset(tmp_path / "pairs.parquet", ["en", "de"]).pairs == PAIRS


def test_skipped_rows_have_the_numbers_that_a_spreadsheet_shows(write):
    corpus = read_dataset(write("a.csv", f"Title\n\nen,de\na,A\nb\n\n{'x' * 200_000},C\nd,D\n"))
    assert corpus.pairs == [("a", "A"), ("d", "D")]
    expected = {"above the header": [1, 2], "empty on one side": [5], "empty": [6], "longer than 1,000 characters": [7]}
    assert corpus.skipped == expected


def test_json_numbers_stay_as_written_and_broken_text_is_skipped(write):
    corpus = read_dataset(
        write("a.jsonl", '{"a": 1.50, "b": "x"}\n{"a": null, "b": "y"}\n{"a": "\\ud83d", "b": "z"}\n')
    )
    assert corpus.pairs == [("1.50", "x")]
    assert corpus.skipped == {"empty on one side": [2], "not valid Unicode": [3]}


@pytest.mark.parametrize(
    ("name", "content", "message", "cure", "pairs"),
    [
        ("a.csv", "en,de,fr\na,b,c\n", "are: en, de, fr.*--columns", {"columns": ["fr", "en"]}, [("c", "a")]),
        ("a.tsv", "Go.\tGeh.\nHi!\tHallo!\n", "--header 0", {"header": 0}, [("Go.", "Geh."), ("Hi!", "Hallo!")]),
        ("a.csv", "x,y;z\na,b;c\n", "',' or ';'.*--separator", {"separator": ";"}, [("a,b", "c")]),
        ("a.csv", 'en,de\n"a,A\n"b,B\n', "--no-quoted", {"quoted": False}, [('"a', "A"), ('"b', "B")]),
        ("a.csv", 'en,de\n"a,A\nb,B\n', "--no-quoted", {"quoted": False}, [('"a', "A"), ("b", "B")]),
        ("a.tsv", 'en\tde\n"a\tb"\tA\nc\tC\n', "line 2.*--quoted", {"quoted": True}, [("a\tb", "A"), ("c", "C")]),
        ("a.csv", "en,de\né,É\n".encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}, [("é", "É")]),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(write, name, content, message, cure, pairs):
    with pytest.raises(InputError, match=message):
        read_dataset(write(name, content))
    assert read_dataset(write(name, content), **cure).pairs == pairs


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "en,de\n", {}, "no sentence pairs"),
        ("a.csv", "en,de\na,A\nb, too,B\nc,C\n", {}, "line 3, saw 3"),
        ("a.csv", "en,de\na,A,extra\nb,B,extra\nc,C,extra\n", {}, "line 2, saw 3"),
        ("a.csv", "en,de\na,A\n", {"columns": ["en", "fr"]}, "no column named 'fr'. Its columns are: en, de"),
        ("a.csv", "en,de,DE\na,A,B\n", {"columns": ["en", "de"]}, "more than one column named 'de'"),
        ("a.csv", "en,de\na,A\n", {"columns": ["en"]}, "Name two"),
        ("a.csv", "en,de\na,A\n", {"header": 9}, "no header on row 9"),
        ("a.csv", "en,de\na,A\n", {"split": "test"}, "--split is only for"),
        ("a.jsonl", '{"en": "a", "de": "A"}\n', {"separator": ","}, "--separator is only for"),
        ("a.jsonl", '{"en": "a", "de": "A"}\n{"en": \n', {}, "Line 2 .* is not valid JSON"),
        ("a.jsonl", '{"en": ["a"], "de": "A"}\n', {}, "'en' .* does not hold plain text"),
        ("a.jsonl", '"a"\n', {}, "Row 1 .* is not an object"),
        ("a.parquet", "PAR1", {}, "not a whole Parquet file"),
        ("a.xlsx", "PK", {}, "does not end in .csv"),
    ],
)
def test_bad_tables_are_refused(write, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(name, content), **options)


def test_a_missing_file_is_not_looked_for_on_the_hub():
    with pytest.raises(InputError, match="no file or folder data/pairs.csv"):
        read_dataset("data/pairs.csv")


@pytest.mark.parametrize("content", ["word\nnull\nNA\nnull\n", "kind,text\nnoun,null\nname,NA\n"])
def test_words_from_a_table(write, content):
    assert read_words(write("words.csv", content)) == ["null", "NA"]
