import json

import pytest
from helpers import BLUE, BUILD, CAT, GREEN, RED, color_classifier, command, encoded, fails

import inferry

ROWS = [("a.png", "red"), ("b.png", "green"), ("c d.png", "red"), ("e.png", "blue")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return color_classifier(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def model(folder):
    return inferry.load(folder, top_k=1)


@pytest.fixture
def table(tmp_path):
    """Writes a table beside four pictures, of which ROWS has the third wrong."""
    for (name, _), pixels in zip(ROWS, (RED, GREEN, BLUE, BLUE), strict=True):
        (tmp_path / name).write_bytes(encoded(pixels))

    def write(text):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "labels.csv"

    return write


def lines(form, end="\n"):
    ids = {"red": 0, "green": 1, "blue": 2}
    return "".join(
        form.format(file=file, stem=file[:-4], label=label, id=ids[label], row=row) + end
        for row, (file, label) in enumerate(ROWS)
    )


def test_a_folder_per_class(model, tmp_path):
    for name, pixels in (("Red/a", RED), ("Red/deep/b", GREEN), ("2/c", BLUE), (".git/d", RED)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.png").write_bytes(encoded(pixels))
    (tmp_path / "Red/loop").symlink_to(tmp_path / "Red")
    evaluation = inferry.evaluate(model, tmp_path)
    assert (evaluation.pictures, evaluation.metrics) == (3, {"top1": 2 / 3, "top5": 1})
    assert [(row["label"], row["top1"]) for row in evaluation.classes] == [
        ("red", 0.5),
        ("blue", 1),
    ]

    (tmp_path / "2").rename(tmp_path / "bleu")
    with fails("invalid_argument", "no class 'bleu' (but 'blue')", "--map"):
        inferry.evaluate(model, tmp_path)
    assert inferry.evaluate(model, tmp_path, class_map={"bleu": "blue"}) == evaluation
    assert inferry.evaluate(model, tmp_path, class_map={"bleu": "ignore"}).pictures == 2


@pytest.mark.parametrize(
    "text",
    [
        lines("{file},{label}"),
        lines("{file}\t{id}\tn0000000{id}\t{label}"),
        lines("{file} {id}"),
        lines("{label};{file}"),
        lines('"{file}", "{label}"', "\r"),
        lines("{file},{id}.0,,"),
        lines("{file},{id:e}"),
        lines(".\\{file}|{label}").upper(),
        "\ufefffile,label\r\n\r\n" + lines("{file},{label}", "\r\n,\r\n"),
        "Validation set\n\nImage;Width;Class\n" + lines("{file};1;{label}") + "# the end\n",
        ",image,colour\n" + lines("{row},{file},{label}"),
        "id,label\n" + lines("{stem},{label}") + "id,label\n" + lines("{stem},{label}"),
    ],
)
def test_tables_as_people_save_them(model, table, text):
    evaluation = inferry.evaluate(model, table(text))
    assert (evaluation.pictures, evaluation.metrics["top1"], evaluation.failures) == (4, 0.75, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (lines("{file},{label}").encode("utf-16"), "save it as UTF-8"),
        (lines("{file},{label}").encode("utf-16-le"), "save it as UTF-8"),
        ("a.png,red\nb.png,\n", "line 2: b.png has no class"),
        ("a.png,red\n\nb.png,gren\n", "line 3: the model has no class 'gren'"),
        ("a.png,3\n", "no class 3, only 0 to 2"),
        ("a.png,red\nTotal,1\n", "line 2: 'Total' is not a picture"),
        ("a.png,red\na.png,blue\n", "another class on line 1"),
        ("gone,0\na,0\n", "line 1: there is no picture 'gone'"),
        ("file,size,colour\na.png,1,red\n", "--column: size, colour"),
        ("a.png\nb.png\n", "no row has both"),
        ("", "no row has both"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(model, table, text, words):
    with fails("invalid_argument", "labels.csv", words):
        inferry.evaluate(model, table(text))


def test_a_chosen_column_and_the_data_sets_own_ids(model, table, tmp_path):
    file = table("file,row,colour\n" + lines("{file},{row},{id}"))
    assert inferry.evaluate(model, file, column="Colour").metrics["top1"] == 0.75
    (tmp_path / "names.txt").write_text("blue\ngreen\nred\n")
    reversed_ids = inferry.evaluate(model, file, column=3, names=tmp_path / "names.txt")
    assert reversed_ids.metrics["top1"] == 0.5


def test_the_command_counts_and_reports_pictures_that_fail(folder, table, tmp_path):
    file = table(lines("{file},{label}") + "gone\x1b.png,red\n")
    (tmp_path / "a.png").write_text("not a picture")
    done = command("eval", folder, tmp_path, "--threads", "1", "--per-class")
    assert done.returncode == 1
    assert done.stdout.startswith("5 pictures\n  0.4000  top1\n  0.6000  top5\n")
    assert "  0.0000  0.3333  red\n" in done.stdout
    for words in ("a.png: not a JPEG", "gone\\x1b.png: No such file", "2 of 5 pictures failed"):
        assert words in done.stderr
    printed = json.loads(command("eval", folder, file, "--json").stdout)
    assert printed == inferry.evaluate(folder, file).to_dict()
    assert [failure["code"] for failure in printed["failures"]] == ["invalid_picture", "not_found"]


def test_what_is_missing_is_named(folder, model, table, tmp_path):
    with fails("not_found", "nowhere"):
        inferry.evaluate(model, tmp_path / "nowhere")
    with fails("not_found", "none of its pictures", "--images"):
        inferry.evaluate(model, table("x.png,red\n"))
    done = command("eval", folder, tmp_path, program=BUILD / "bin/inferry")
    assert (done.returncode, "pip install 'inferry[eval]'" in done.stderr) == (1, True)


def test_wordnet_ids_name_imagenets_classes(resnet18, tmp_path):
    for egyptian_cat_or_goldfish in ("n02124075", "n01443537"):
        (tmp_path / egyptian_cat_or_goldfish).mkdir()
        (tmp_path / egyptian_cat_or_goldfish / "cat.png").symlink_to(CAT)
    rows = inferry.evaluate(resnet18, tmp_path).classes
    assert [(row["label"][:8], row["top1"]) for row in rows] == [("goldfish", 0), ("Egyptian", 1)]


def test_imagenet_by_id_wordnet_id_and_name(resnet18, data, tmp_path):
    rows = (data / "imagenet/labels.tsv").read_text().splitlines()[::8]
    (tmp_path / "some.tsv").write_text("\n".join(rows))
    model = inferry.load(resnet18)
    cells = [row.split("\t") for row in rows]
    guesses = [[c.id for c in model(data / "imagenet/images" / file).classes] for file, *_ in cells]
    expected = {
        f"top{k}": sum(int(row[1]) in ids[:k] for row, ids in zip(cells, guesses, strict=True))
        / len(rows)
        for k in (1, 5)
    }
    assert 0.5 < expected["top1"] < expected["top5"]
    for column in (None, 3, 4):
        evaluation = inferry.evaluate(
            model, tmp_path / "some.tsv", images=data / "imagenet/images", column=column
        )
        assert evaluation.metrics == expected
