import json

import pytest
from PIL import Image

from crnn_tf.cli import main
from support.images import render_line

LINES = ["Invoice number 4710", "Total due 84.20", "Thank you for the order"]


@pytest.fixture
def pages_directory(tmp_path):
    """One page with a correct label, a mislabeled line, an ignored line, and a label over blank paper."""
    page = Image.new("L", (480, 320), 255)
    boxes = []
    for index, label in enumerate([LINES[0], "Total <b>owed</b> 84.20", "###", "absent"]):
        image = render_line([*LINES, "      "][index])
        left, top, right, bottom = 40, 40 + 60 * index, 40 + image.width, 72 + 60 * index
        page.paste(image, (left, top))
        points = [[left, top], [right, top], [right, bottom], [left, bottom]]
        boxes.append({"transcription": label, "points": points})
    page.save(tmp_path / "page.png")
    (tmp_path / "Label.txt").write_text(f"page.png\t{json.dumps(boxes)}\n")
    return tmp_path


def test_eval_ocr_json_counts_regions_and_words(pages_directory, capsys):
    assert main(["eval", str(pages_directory), "--task", "ocr", "--json"]) == 0
    evaluation = json.loads(capsys.readouterr().out)["evaluation"]
    assert evaluation["protocol"] == "alnum"
    assert evaluation["words"]["counts"] == {
        "label_count": 7,
        "missed_count": 2,
        "prediction_count": 6,
        "spurious_count": 1,
    }
    assert (evaluation["detection"]["recall"], evaluation["detection"]["precision"]) == pytest.approx(
        (2 / 3, 1)
    )


def test_eval_ocr_report_draws_errors_and_escapes_labels(pages_directory, capsys):
    output_directory = pages_directory / "report"
    arguments = ["--task", "ocr", "--protocol", "exact", "--out", str(output_directory)]
    assert main(["eval", str(pages_directory / "Label.txt"), *arguments]) == 0
    assert "Words (exact)" in capsys.readouterr().out
    html = (output_directory / "report.html").read_text()
    assert "Labeled: absent" in html and "data:image/jpeg" in html
    assert "&lt;b&gt;owed" in html and "<b>" not in html
    assert str(pages_directory) not in html


def test_eval_ocr_no_retry_flag_is_rejected(pages_directory, capsys):
    assert main(["eval", str(pages_directory), "--task", "ocr", "--no-retry"]) == 1
    assert "applies only to line images" in capsys.readouterr().err


def test_eval_ocr_missing_image_counts_as_missed_and_fails(pages_directory, capsys):
    labels = pages_directory / "Label.txt"
    labels.write_text(labels.read_text() + labels.read_text().replace("page.png", "lost.png"))
    assert main(["eval", str(labels), "--task", "ocr", "--json"]) == 1
    stdout, stderr = capsys.readouterr()
    assert "lost.png" in stderr
    assert json.loads(stdout)["evaluation"]["words"]["counts"]["missed_count"] == 9
