import json

import numpy as np

from crnn_tf.cli import main
from support.label_files import list_samples, render_line_array, write_file


def test_prelabel_lines_with_corrupt_image_writes_the_others(tmp_path, capsys):
    write_file(tmp_path / "crops/a.png", render_line_array("Total"))
    write_file(tmp_path / "crops/b.png", b"junk")
    assert main(["prelabel", str(tmp_path / "crops"), "--out", str(tmp_path / "out"), "--json"]) == 1
    stdout, stderr = capsys.readouterr()
    assert json.loads(stdout)["as"] == "lines" and "b.png" in stderr
    assert list_samples(tmp_path / "out") == [("images/1_a.png", "Total")]


def test_prelabel_photo_writes_a_crop_per_line(tmp_path):
    photo = np.full((400, 600), 255, np.uint8)
    for top, text in ((80, "Total 12.50"), (250, "Gate 14")):
        line = render_line_array(text, 32)
        photo[top : top + len(line), 100 : 100 + line.shape[1]] = line
    assert main(["prelabel", str(write_file(tmp_path / "p.png", photo)), "--out", str(tmp_path / "out")]) == 0
    assert sorted(text for _, text in list_samples(tmp_path / "out")) == ["Gate 14", "Total 12.50"]
