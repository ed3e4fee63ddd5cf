"""Every box format describes the same photo, and must give the same samples and pages."""

import csv
import io
import json
import math
import pickle

import numpy as np
import pytest
from PIL import Image

from crnn_tf.data import load_pages, load_samples
from crnn_tf.errors import CrnnError
from support.label_files import list_samples, render_line_array, write_file

TEXT = "Total 1,250"
LINE = render_line_array(TEXT)[:, :132]
HEIGHT, WIDTH = LINE.shape
PAGE_WIDTH, PAGE_HEIGHT = 400, 250
CENTER = np.array([200, 125])
LEFT, TOP = 200 - WIDTH // 2, 125 - HEIGHT // 2
RIGHT, BOTTOM = LEFT + WIDTH, TOP + HEIGHT
SIZE = {"width": PAGE_WIDTH, "height": PAGE_HEIGHT}
ORIGINAL_SIZE = {"original_width": PAGE_WIDTH, "original_height": PAGE_HEIGHT}
UPLOAD_URL = "/data/upload/3/0a1b2c3d-p.png"


def get_corners(angle):
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    corners = np.array([[LEFT, TOP], [RIGHT, TOP], [RIGHT, BOTTOM], [LEFT, BOTTOM]]) - CENTER
    return (corners @ [[cosine, sine], [-sine, cosine]] + CENTER).round(2)


def write_photo(directory, angle=0, name="p.png"):
    page = Image.new("L", (PAGE_WIDTH, PAGE_HEIGHT), 255)
    page.paste(Image.fromarray(LINE), (LEFT, TOP))
    write_file(directory / name, np.asarray(page.rotate(-angle, Image.Resampling.BICUBIC, fillcolor=255)))


def compute_correlation_with_line(crop):
    assert np.abs(np.subtract(crop.shape, LINE.shape)).max() <= 2
    height, width = np.minimum(crop.shape, LINE.shape)
    return np.corrcoef(crop[:height, :width].ravel(), LINE[:height, :width].ravel())[0, 1]


def join_values(values, separator=","):
    return separator.join(map(str, np.ravel(values)))


def build_csv(*rows):
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return content.getvalue()


def build_coco(*annotations):
    images = [{"id": 7, "file_name": "p.png", **SIZE}]
    annotations = [{"image_id": 7, "category_id": 1, **fields} for fields in annotations]
    return json.dumps({"images": images, "annotations": annotations})


def build_cvat(shapes):
    size = f"width='{PAGE_WIDTH}' height='{PAGE_HEIGHT}'"
    return f"<annotations><image name='p.png' {size}>{shapes}</image></annotations>"


def build_cvat_box(angle=0, label="text", attributes=f"<attribute name='text'>{TEXT}</attribute>"):
    corners = f"xtl='{LEFT}' ytl='{TOP}' xbr='{RIGHT}' ybr='{BOTTOM}'"
    return f"<box label='{label}' {corners} rotation='{angle}'>{attributes}</box>"


def build_percent_box(angle=0):
    x, y = get_corners(angle)[0] / [PAGE_WIDTH, PAGE_HEIGHT] * 100
    size = {"width": 100 * WIDTH / PAGE_WIDTH, "height": 100 * HEIGHT / PAGE_HEIGHT}
    return {"x": x, "y": y, **size, "rotation": angle % 360}


def build_annotation(shape, text=TEXT, **fields):
    results = [
        {"id": "r", "type": "labels", "from_name": "label", "value": shape | {"labels": ["Text"]}},
        {"id": "r", "type": "textarea", "from_name": "answer", "value": shape | {"text": [text]}},
    ]
    return {"result": [result | ORIGINAL_SIZE for result in results], **fields}


def build_tasks(*annotations, url=UPLOAD_URL):
    return json.dumps([{"data": {"ocr": url}, "annotations": annotations}])


def build_minimal_task(angle):
    return {"ocr": UPLOAD_URL, "id": 1, "bbox": [build_percent_box(angle) | ORIGINAL_SIZE], "answer": TEXT}


def build_percent_polygon(angle):
    return {"points": (get_corners(angle)[::-1] / [PAGE_WIDTH, PAGE_HEIGHT] * 100).tolist()}


BOX = [LEFT, TOP, WIDTH, HEIGHT]
# Each builder takes the text's angle. These formats record the text's direction.
DIRECTED_FORMATS = {
    "Label.txt": lambda angle: (
        "p.png\t"
        + json.dumps([{"transcription": TEXT, "points": get_corners(angle).tolist(), "difficult": False}])
    ),
    "gt_p.txt": lambda angle: f"\ufeff{join_values(get_corners(angle))},{TEXT}\r\n",
    "corners.csv": lambda angle: build_csv(
        ["image", "x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4", "text"],
        ["p.png", *get_corners(angle).ravel(), TEXT],
    ),
    "points.jsonl": lambda angle: json.dumps(
        {"image": "p.png", "text": TEXT, "points": get_corners(angle).tolist()}
    ),
    "coco.json": lambda angle: build_coco({"bbox": BOX, "attributes": {"text": TEXT, "rotation": angle}}),
    "cvat.xml": lambda angle: build_cvat(build_cvat_box(angle)),
    "tasks.json": lambda angle: build_tasks(build_annotation(build_percent_box(angle))),
    "minimal.json": lambda angle: json.dumps([build_minimal_task(angle)]),
    "tasks.csv": lambda angle: build_csv(
        ["ocr", "id", "bbox", "answer"], [UPLOAD_URL, 1, json.dumps(build_minimal_task(angle)["bbox"]), TEXT]
    ),
}
POLYGON_FORMATS = {
    "segmentation.json": lambda angle: build_coco(
        {"segmentation": [np.roll(get_corners(angle), 1, axis=0).ravel().tolist()], "text": TEXT}
    ),
    "polygon.xml": lambda angle: build_cvat(
        f"<polygon points='{';'.join(map(join_values, get_corners(angle)[::-1]))}'>"
        f"<attribute name='Transcription'>{TEXT}</attribute></polygon>"
    ),
    "polygon.json": lambda angle: build_tasks(build_annotation(build_percent_polygon(angle))),
    "mmocr.json": lambda angle: json.dumps(
        {
            "data_list": [
                {"img_path": "p.png", "instances": [{"polygon": get_corners(angle).tolist(), "text": TEXT}]}
            ]
        }
    ),
}
UPRIGHT_FORMATS = [
    ("p.txt", f"p.png\t{LEFT}\t{TOP}\t{WIDTH}\t{HEIGHT}\t{TEXT}\n"),
    ("p.txt", f"{join_values(get_corners(0))},Latin,{TEXT}"),
    ("gt_p.txt", f'{LEFT}, {TOP}, {RIGHT}, {BOTTOM}, "{TEXT}"'),
    (
        "a.csv",
        build_csv(
            ["file", "width", "height", "label", "xmin", "ymin", "xmax", "ymax"],
            ["p.png", PAGE_WIDTH, PAGE_HEIGHT, TEXT, LEFT, TOP, RIGHT, BOTTOM],
        ),
    ),
    ("a.tsv", f"Image\tText\tX\tY\tWidth\tHeight\np.png\t{TEXT}\t{join_values(BOX, '\t')}"),
    (
        "a.tsv",
        f"image\ttext\tcx\tcy\tw\th\np.png\t{TEXT}\t0.5\t0.5\t{WIDTH / PAGE_WIDTH}\t{HEIGHT / PAGE_HEIGHT}",
    ),
    (
        "a.json",
        json.dumps(
            {
                "imgs": {"7": {"id": 7, "file_name": "p.png"}},
                "anns": {"1": {"image_id": 7, "bbox": BOX, "utf8_string": TEXT}},
            }
        ),
    ),
]
CASES = [
    *((name, build(angle), angle) for name, build in DIRECTED_FORMATS.items() for angle in (0, -25, 90, 180)),
    *((name, build(angle), angle) for name, build in POLYGON_FORMATS.items() for angle in (0, -25, 60)),
    *((name, content, 0) for name, content in UPRIGHT_FORMATS),
]


@pytest.mark.parametrize(("name", "content", "angle"), CASES, ids=[f"{case[0]}-{case[2]}" for case in CASES])
def test_box_format_gives_upright_crop_and_pixel_polygon(tmp_path, name, content, angle):
    write_photo(tmp_path, angle)
    path = write_file(tmp_path / name, content)
    assert list_samples(tmp_path) == list_samples(path) == [("p.png#0", TEXT)]
    [sample] = pickle.loads(pickle.dumps(load_samples(tmp_path)))
    assert compute_correlation_with_line(sample.load()) > 0.7
    [page] = load_pages(tmp_path)
    image, [region] = page.load()
    assert (page.name, image.shape, region.text) == (sample.group, (PAGE_HEIGHT, PAGE_WIDTH), TEXT)
    np.testing.assert_allclose(np.sort(region.polygon, axis=0), np.sort(get_corners(angle), axis=0), atol=0.1)


def test_ignored_regions_are_in_pages_but_not_in_samples(tmp_path, caplog):
    fields = [{"transcription": text} for text in ("###", "TEMPORARY", "", " a  b")]
    boxes = [
        {"points": get_corners(0).tolist(), **box}
        for box in [*fields, {"transcription": "c", "difficult": True}]
    ]
    path = write_file(tmp_path / "Label.txt", f"p.png\t{json.dumps(boxes)}\nempty.png\t[]")
    assert list_samples(path) == [("p.png#3", "a b")]
    assert "3 labels are ignore marks" in caplog.text and "1 lines have no transcription" in caplog.text
    page, empty_page = load_pages(path, case="upper")
    assert [region.is_ignored for region in page.regions] == [True, True, False, False, True]
    assert (page.regions[3].text, empty_page.regions) == ("A B", [])


def test_ppocrlabel_directory_with_state_files_loads_label_txt(tmp_path):
    write_photo(tmp_path / "photos")
    write_file(tmp_path / "photos/Label.txt", "photos/" + DIRECTED_FORMATS["Label.txt"](0))
    write_file(tmp_path / "photos/fileState.txt", "C:\\photos\\p.png\t1")
    np.testing.assert_array_equal(load_samples(tmp_path / "photos")[0].load(), LINE)


def test_icdar_files_find_images_of_their_own_split(tmp_path):
    write_photo(tmp_path / "ch4_training_images")
    write_photo(tmp_path / "ch4_test_images", 90)
    write_file(tmp_path / "ch4_training_gt/gt_p.txt", DIRECTED_FORMATS["gt_p.txt"](0))
    np.testing.assert_array_equal(load_samples(tmp_path)[0].load(), LINE)


@pytest.mark.parametrize(
    ("suffix", "text"), [(",12,50", "12,50"), (",1,250,000", "1,250,000"), (",1,1,2,2,####word", "word")]
)
def test_icdar_line_with_more_numbers_separates_text_from_points(tmp_path, suffix, text):
    path = write_file(tmp_path / "gt_1.txt", join_values(get_corners(0)) + suffix)
    assert load_samples(path)[0].text == text


def test_box_table_merges_rows_of_one_image_and_keeps_their_locations(tmp_path):
    rows = [[name, text, *BOX] for name, text in (("p.png", "a"), ("q.png", "b"), ("p.png", "c"))]
    path = write_file(tmp_path / "a.csv", build_csv(["image", "text", "x", "y", "w", "h"], *rows))
    assert [(sample.name, sample.where[-5:]) for sample in load_samples(path)] == [
        ("p.png#0", "row 2"),
        ("p.png#1", "row 4"),
        ("q.png#0", "row 3"),
    ]


def test_box_table_of_already_cropped_images_uses_whole_image(tmp_path):
    write_file(tmp_path / "p.png", LINE)
    path = write_file(
        tmp_path / "a.csv", build_csv(["image", "text", "x", "y", "w", "h"], ["p.png", "a", *BOX])
    )
    np.testing.assert_array_equal(load_samples(path)[0].load(), LINE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", build_cvat(build_cvat_box(label="car", attributes="") + build_cvat_box())),
        ("a.json", build_coco({"bbox": BOX, "category_id": 2}, {"bbox": BOX, "text": TEXT})),
    ],
    ids=["cvat", "coco"],
)
def test_object_class_without_text_is_not_a_region(tmp_path, name, content):
    [page] = load_pages(write_file(tmp_path / name, content))
    assert [region.text for region in page.regions] == [TEXT]


def test_coco_numbers_as_floats_or_strings_are_accepted(tmp_path):
    content = build_coco({"bbox": list(map(str, BOX)), "text": TEXT}).replace('id": 7', 'id": 7.0')
    write_photo(tmp_path)
    [sample] = load_samples(
        write_file(tmp_path / "a.json", content.replace('"width": 400', '"width": "400"'))
    )
    np.testing.assert_array_equal(sample.load(), LINE)


def test_text_column_selects_attribute_with_unusual_name(tmp_path):
    path = write_file(
        tmp_path / "a.json", build_coco({"bbox": BOX, "attributes": {"serial": 12, "color": "red"}})
    )
    with pytest.raises(CrnnError, match="1 lines have no transcription") as raised:
        load_samples(path)
    assert raised.value.parameter == "text_column"
    assert list_samples(path, text_column="serial") == [("p.png#0", "12")]


@pytest.mark.parametrize(
    "edit_content",
    [
        lambda content: "Export of May\n \n" + content + ",,,\n",
        lambda content: content.replace(",", ", ", 3).replace(f"{UPLOAD_URL},", f" {UPLOAD_URL} , "),
    ],
    ids=["title", "spaces"],
)
def test_label_studio_csv_edited_by_hand_gives_same_samples(tmp_path, edit_content):
    path = write_file(tmp_path / "a.csv", edit_content(DIRECTED_FORMATS["tasks.csv"](0)))
    assert list_samples(path) == [("p.png#0", TEXT)]


def test_label_studio_task_without_text_never_uses_another_field(tmp_path):
    tasks = [
        {"image": "a.png", "camera": "north", "text": "x", "lead_time": 1},
        {"image": "b.png", "camera": "south"},
    ]
    assert list_samples(write_file(tmp_path / "a.json", json.dumps(tasks))) == [("a.png", "x")]


def test_label_studio_uses_latest_submitted_annotation(tmp_path):
    box = build_percent_box()
    tasks = build_tasks(
        build_annotation(box, "new", updated_at="2026-02"),
        build_annotation(box, "old", updated_at="2026-01"),
        build_annotation(box, "skipped", updated_at="2026-03", was_cancelled=True),
    )
    assert list_samples(write_file(tmp_path / "a.json", tasks)) == [("p.png#0", "new")]


@pytest.mark.parametrize(
    ("url", "image_name"),
    [
        (UPLOAD_URL, "upload/0a1b2c3d-p.png"),
        ("/data/upload/3/0a1b2c3d-my_p.png", "my p.png"),
        ("/data/local-files/?d=set/my%20p.png", "my p.png"),
        ("s3://bucket/set/p.png?signature=1", "images/p.png"),
    ],
)
def test_label_studio_url_resolves_to_local_image(tmp_path, url, image_name):
    write_photo(tmp_path, name=image_name)
    [sample] = load_samples(
        write_file(tmp_path / "a.json", build_tasks(build_annotation(build_percent_box()), url=url))
    )
    assert compute_correlation_with_line(sample.load()) > 0.7


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", build_tasks({"result": [{"type": "textarea", "value": {"text": ["007"]}}]})),
        ("a.json", json.dumps([{"ocr": UPLOAD_URL, "answer": "007", "annotation_id": 1, "lead_time": 2.5}])),
        ("a.csv", f"annotation_id,lead_time,ocr,answer\n1,2.5,{UPLOAD_URL},007\n"),
        ("a.xml", build_cvat("<tag label='line'><attribute name='text'>007</attribute></tag>")),
    ],
    ids=["json", "json-min", "csv", "cvat"],
)
def test_text_without_box_labels_whole_image(tmp_path, name, content):
    write_file(tmp_path / "p.png", LINE)
    write_file(tmp_path / name, content)
    assert list_samples(tmp_path) == [("p.png", "007")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.txt", "0 0.34 0.23 0.20 0.11", "YOLO boxes, which have no text"),
        ("labels/p.txt", "0 0.34 0.23 0.20 0.11", "YOLO boxes, which have no text"),
        ("p.txt", "10,20,110,50,EXIT", r"p\.txt, row 1: expected `x1"),
        ("p.txt", join_values(get_corners(0)), "1 lines have no transcription"),
        ("a.csv", 'image,text,bbox\np.png,a,"[1, 2, 30, 40]"', "row 2: .*corners or a size"),
        ("a.csv", "image,text,x,y,w,h\np.png,a,1,2,wide,4", "row 2: coordinates must be numbers"),
        ("a.csv", "image,text,x,y,w,h,angle\np.png,a,1,2,30,40,5", "row 2: .*its rotation"),
        ("a.json", build_coco({"bbox": [1, 2], "text": "a"}), "annotation 1: bbox must be"),
        ("a.json", build_coco({"bbox": BOX, "image_id": 8}), "no image has the image_id 8"),
        ("a.json", json.dumps([build_minimal_task(0) | {"answer": ["a", "b"]}]), "1 boxes but 2 texts"),
        ("a.json", json.dumps([{"data": {"ocr": "p.png"}, "predictions": []}]), "no task has a submitted"),
        ("a.xml", "<annotations><track/></annotations>", "video tracks"),
        (
            "a.xml",
            "<annotations><image subset='Train'/><image subset='Test'/></annotations>",
            "mixes the splits",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_box_file_reports_cause(tmp_path, name, content, message):
    write_photo(tmp_path)
    write_file(tmp_path / name, content)
    with pytest.raises(CrnnError, match=message):
        load_samples(tmp_path)


def test_load_pages_with_line_labels_raises(tmp_path):
    with pytest.raises(CrnnError, match="has no boxes"):
        load_pages(write_file(tmp_path / "labels.tsv", "a.png\tx"))
