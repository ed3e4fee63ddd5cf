import json
import subprocess
import sys

import numpy as np
import pytest

from crnn_tf.cli import main
from support.label_files import create_flat_image, render_line_array, render_paragraph_array, write_file


def write_dataset(directory, rows):
    for name, _, pixels in rows:
        if pixels is not None:
            write_file(directory / name, pixels)
    return str(write_file(directory / "labels.tsv", "".join(f"{name}\t{text}\n" for name, text, _ in rows)))


@pytest.fixture
def valid_dataset(tmp_path):
    return write_dataset(
        tmp_path / "valid",
        [(f"{index}.png", text, render_line_array(text)) for index, text in enumerate(["aaaa b", "aaé"])],
    )


def test_check_valid_dataset_prints_statistics(valid_dataset, capsys):
    assert main(["check", valid_dataset]) == 0
    stdout = capsys.readouterr().out
    for expected in (
        "Samples        2",
        "'a' 6",
        "U+00E9 LATIN SMALL LETTER E WITH ACUTE",
        "No problems found",
    ):
        assert expected in stdout
    main(["check", valid_dataset, "--json"])
    report = json.loads(capsys.readouterr().out)
    assert report["characters"] == {"a": 6, " ": 1, "b": 1, "é": 1}
    assert report["rare_characters"] == [" ", "b", "é"]
    assert report["widths"]["most"] == render_line_array("aaaa b").shape[1]


def test_check_list_prints_parsed_samples(valid_dataset, capsys):
    assert main(["check", valid_dataset, "--list", "--case", "upper"]) == 0
    assert capsys.readouterr().out == "0.png\tAAAA B\n1.png\tAAÉ\n"
    main(["check", valid_dataset, "--list", "--json"])
    assert [json.loads(line)["text"] for line in capsys.readouterr().out.splitlines()] == ["aaaa b", "aaé"]


def test_check_reports_each_problem_at_its_row(tmp_path, capsys):
    data = write_dataset(
        tmp_path,
        [
            ("good.png", "one", render_line_array("one")),
            ("missing.png", "x", None),
            ("copy.bmp", "one", render_line_array("one")),
            ("other.png", "two", render_line_array("one")),
            ("short.png", "1" * 9, render_line_array("11")),
            ("blank.png", "x", create_flat_image(9)),
            ("unlabelled.png", "", render_line_array("y")),
            ("hidden.png", "a\u200bb", render_line_array("ab")),
            ("page.png", "x", render_paragraph_array(20)),
            ("wide.png", "x", np.zeros((2, 2000), np.uint8)),
            ("overlong.png", "47" * 50, render_line_array("47")),
        ],
    )
    assert main(["check", data, "--json", "--charset", "ascii"]) == 1
    problems = json.loads(capsys.readouterr().out)["problems"]
    rows = {
        kind: [int(example.split("row ")[1].split(":")[0]) for example in problem["examples"]]
        for kind, problem in problems.items()
    }
    assert rows == {
        "unreadable": [2, 10],
        "duplicate": [3],
        "conflicting": [4],
        "label_too_long": [5],
        "blank_image": [6],
        "empty_label": [7],
        "invisible": [8],
        "outside_charset": [8],
        "several_lines": [9],
        "label_does_not_fit": [11],
    }


def test_check_label_that_stops_training_fails(tmp_path):
    assert main(["check", write_dataset(tmp_path, [("a.png", "47" * 50, render_line_array("47"))])]) == 1


def test_check_val_with_shared_image_fails(valid_dataset, tmp_path, capsys):
    rows = [
        ("x.png", "aaé", render_line_array("aaé")),
        ("y.png", "aaé", render_line_array("aaé", 20)),
        ("z.png", "z", render_line_array("z")),
    ]
    assert main(["check", valid_dataset, "--val", write_dataset(tmp_path / "val", rows)]) == 1
    stdout = capsys.readouterr().out
    assert "1 with the same image, 2 with the same text" in stdout
    assert "z.png: 'z'" in stdout


def test_check_many_problems_are_truncated_unless_all(tmp_path, capsys):
    data = write_dataset(tmp_path, [(f"{index}.png", "x", None) for index in range(13)])
    assert main(["check", data]) == 1
    assert "and 3 more" in capsys.readouterr().out
    main(["check", data, "--all"])
    assert capsys.readouterr().out.count("No such file") == 13


def test_check_non_utf8_file_requires_encoding(tmp_path, capsys):
    data = str(write_file(tmp_path / "labels.tsv", b"a.png\t\xe9"))
    assert main(["check", data, "--list"]) == 1
    assert "--encoding" in capsys.readouterr().err
    main(["check", data, "--list", "--encoding", "cp1252"])
    assert capsys.readouterr().out == "a.png\té\n"


def test_check_directory_without_labels_names_label_from_name(tmp_path, capsys):
    write_file(tmp_path / "K7M2P.png", render_line_array("K7M2P"))
    assert main(["check", str(tmp_path)]) == 1
    assert "--label-from-name" in capsys.readouterr().err
    assert main(["check", str(tmp_path), "--list", "--label-from-name", "(.+)"]) == 0
    assert capsys.readouterr().out == "K7M2P.png\tK7M2P\n"


def test_check_imports_no_heavy_module(valid_dataset):
    heavy_modules = "{'tensorflow', 'cv2', 'lmdb', 'pyarrow', 'ai_edge_litert', 'crnn_tf.data.synth'}"
    code = f"import sys, crnn_tf.cli as cli; cli.main(['check', {valid_dataset!r}]); "
    code += f"print({heavy_modules} & set(sys.modules))"
    process = subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True, check=True)
    assert process.stdout.strip().endswith(b"No problems found.\nset()")
