from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from crnn_tf.data import load_samples, pages
from crnn_tf.errors import CrnnError
from support.label_files import list_samples, render_line_array, write_file

LINE = render_line_array()
HEIGHT, WIDTH = LINE.shape
PAGE = np.full((200, 300), 255, np.uint8)
PAGE[50 : 50 + HEIGHT, 20 : 20 + WIDTH] = LINE
BOX = f"20,50 {20 + WIDTH},50 {20 + WIDTH},{50 + HEIGHT} 20,{50 + HEIGHT}"


def build_page_line(text="Total", points=BOX, children=""):
    text_equiv = f"<TextEquiv index='2'><Unicode>{text}</Unicode></TextEquiv>"
    return f"<TextLine id='l1'><Coords points='{points}'/>{children}{text_equiv}</TextLine>"


def build_page_xml(lines, size=(300, 200)):
    return (
        f"<PcGts xmlns='urn:page'><Page imageFilename='C:\\scans\\p.png' imageWidth='{size[0]}' "
        f"imageHeight='{size[1]}'><TextRegion>{lines}<TextEquiv><Unicode>all</Unicode></TextEquiv>"
        "</TextRegion></Page></PcGts>"
    )


def build_alto_xml(scale=1):
    box = f"HPOS='{20 * scale}' VPOS='{50 * scale}' WIDTH='{WIDTH * scale}' HEIGHT='{HEIGHT * scale}'"
    return (
        f"<alto><Layout><Page WIDTH='{300 * scale}' HEIGHT='{200 * scale}'><TextLine {box}>"
        "<String CONTENT='A&amp;B'/><SP/><String CONTENT='to'/><HYP CONTENT='&#173;'/></TextLine>"
        "</Page></Layout></alto>"
    )


def load_single_sample(directory, xml, pixels=PAGE):
    write_file(directory / "p.png", pixels)
    [sample] = load_samples(write_file(directory / "page/p.xml", xml))
    return sample


def test_page_xml_transcribed_line_is_cropped(tmp_path, caplog):
    sample = load_single_sample(tmp_path, build_page_xml(build_page_line() + build_page_line("")))
    assert (sample.name, sample.text, sample.group) == ("p.png#l1", "Total", "p.png")
    np.testing.assert_array_equal(sample.load(), LINE)
    assert "1 lines have no transcription" in caplog.text


@pytest.mark.parametrize("scale", [1, 4])
def test_alto_line_in_scaled_units_is_cropped(tmp_path, scale):
    sample = load_single_sample(tmp_path, build_alto_xml(scale))
    assert sample.text == "A&B to-"
    np.testing.assert_array_equal(sample.load(), LINE)


def test_page_xml_text_prefers_lowest_index_then_words(tmp_path):
    main = "<TextEquiv index='1'><Unicode>main</Unicode></TextEquiv>"
    lines = build_page_line(children=main) + build_page_line("", children=f"<Word>{main}</Word>" * 2)
    assert [text for _, text in list_samples(write_file(tmp_path / "p.xml", build_page_xml(lines)))] == [
        "main",
        "main main",
    ]


def test_crop_outside_polygon_is_filled_with_background(tmp_path):
    pixels = np.full((200, 300), 180, np.uint8)
    pixels[80:100, 80:100] = 0
    assert (
        load_single_sample(tmp_path, build_page_xml(build_page_line(points="0,0 100,0 0,100")), pixels).load()
        == 180
    ).all()


def test_crop_with_vertical_baseline_is_rotated_to_horizontal(tmp_path):
    left, right, bottom = 150 - HEIGHT, 150, 20 + WIDTH
    line = build_page_line(
        points=f"{left},20 {right},20 {right},{bottom} {left},{bottom}",
        children=f"<Baseline points='{left},20 {left},{bottom}'/>",
    )
    crop = load_single_sample(tmp_path, build_page_xml(line, (200, 300)), np.rot90(PAGE, -1).copy()).load()
    assert np.abs(crop[:HEIGHT, :WIDTH].astype(int) - LINE).max() <= 1


def test_page_with_random_access_is_decoded_once(tmp_path, monkeypatch):
    decoded_paths = []
    monkeypatch.setattr(pages, "load_grey", lambda path: decoded_paths.append(path) or PAGE)
    for name in "ab":
        write_file(tmp_path / name / "p.png", PAGE)
        write_file(tmp_path / name / "p.xml", build_page_xml(build_page_line() * 8))
    samples = load_samples(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda sample: sample.load(), samples[::2] + samples[1::2]))
    assert len(decoded_paths) == 2


def test_page_xml_edited_after_loading_raises(tmp_path):
    sample = load_single_sample(tmp_path, build_page_xml(build_page_line()))
    write_file(
        tmp_path / "page/p.xml", build_page_xml(build_page_line("new", "0,0 9,0 9,9") + build_page_line())
    )
    with pytest.raises(CrnnError, match="has changed"):
        sample.load()


def test_page_in_both_formats_is_loaded_once(tmp_path):
    write_file(tmp_path / "page/p.xml", build_page_xml(build_page_line()))
    write_file(tmp_path / "alto/p.xml", build_alto_xml())
    write_file(tmp_path / "mets.xml", "<mets><file href='p.png'/></mets>")
    assert [text for _, text in list_samples(tmp_path)] == ["Total"]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (build_page_xml(build_page_line(points="")), "no outline"),
        (build_page_xml(build_page_line(points="900,900 950,900 950,950")), "outside the page"),
        (build_page_xml(build_page_line(), (200, 300)), "cropped or rotated"),
    ],
    ids=["no outline", "outside", "rotated"],
)
def test_crop_with_invalid_geometry_reports_line_and_cause(tmp_path, xml, cause):
    with pytest.raises(CrnnError, match=rf"p\.xml, line l1: p\.png#l1: .*{cause}"):
        load_single_sample(tmp_path, xml).load()


def test_page_xml_with_missing_image_raises_on_load(tmp_path):
    with pytest.raises(CrnnError, match="image was not found"):
        load_samples(write_file(tmp_path / "page/p.xml", build_page_xml(build_page_line())))[0].load()


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<PcGts><Page>", "not valid XML.*line 1"),
        ("<html/>", "neither PAGE nor ALTO"),
        ("<alto></alto>", "0 pages"),
    ],
)
def test_invalid_xml_reports_file_and_cause(tmp_path, xml, cause):
    with pytest.raises(CrnnError, match=rf"p\.xml: .*{cause}"):
        load_samples(write_file(tmp_path / "p.xml", xml))


def build_alto_line_xml(children, box="HPOS='20' VPOS='50'", block="", unit="pixel"):
    return (
        f"<alto><MeasurementUnit>{unit}</MeasurementUnit><Page><TextBlock {block}>"
        f"<TextLine {box}>{children}</TextLine></TextBlock></Page></alto>"
    )


@pytest.mark.parametrize(
    ("children", "expected"),
    [
        ("<String CONTENT='end'/><String CONTENT='.'/><SP/><String CONTENT='So'/>", "end. So"),
        ("<String CONTENT='no'/><String CONTENT='spaces'/>", "no spaces"),
        ("<String CONTENT='to-'/><HYP CONTENT='-'/>", "to-"),
    ],
)
def test_alto_text_places_spaces_and_hyphens(tmp_path, children, expected):
    assert load_single_sample(tmp_path, build_alto_line_xml(children)).text == expected


def test_alto_number_with_exponent_is_parsed(tmp_path):
    box = f"HPOS='2.0E1' VPOS='5e+1' WIDTH='{WIDTH}' HEIGHT='{HEIGHT}'"
    sample = load_single_sample(tmp_path, build_alto_line_xml("<String CONTENT='a'/>", box))
    np.testing.assert_array_equal(sample.load(), LINE)


def test_alto_physical_unit_without_page_size_uses_image_resolution(tmp_path):
    box = f"HPOS='80' VPOS='200' WIDTH='{4 * WIDTH}' HEIGHT='{4 * HEIGHT}'"
    xml = build_alto_line_xml("<String CONTENT='a'/>", box, unit="inch1200")
    with pytest.raises(CrnnError, match="physical units"):
        load_single_sample(tmp_path / "png", xml).load()
    Image.fromarray(PAGE).save(tmp_path / "p.tif", dpi=(300, 300))
    np.testing.assert_array_equal(load_samples(write_file(tmp_path / "p.xml", xml))[0].load(), LINE)


@pytest.mark.parametrize("is_alto", [False, True])
def test_block_rotation_is_applied(tmp_path, is_alto):
    top = 280 - WIDTH
    if is_alto:
        box = f"HPOS='50' VPOS='{top}' WIDTH='{HEIGHT}' HEIGHT='{WIDTH}'"
        xml = build_alto_line_xml("<String CONTENT='a'/>", box, "ROTATION='90'")
    else:
        line = build_page_line(points=f"50,{top} {50 + HEIGHT},{top} {50 + HEIGHT},280 50,280")
        xml = build_page_xml(line, (200, 300)).replace("<TextRegion>", "<TextRegion orientation='90'>")
    crop = load_single_sample(tmp_path, xml, np.rot90(PAGE).copy()).load()
    assert np.abs(crop[:HEIGHT, :WIDTH].astype(int) - LINE).max() <= 1


def test_sidecar_files_beside_xml_are_loaded_too(tmp_path):
    for name, content in {
        "p.xml": build_page_xml(build_page_line()),
        "p.txt": "a\nb",
        "p.1.txt": "x",
    }.items():
        write_file(tmp_path / name, content)
    write_file(tmp_path / "p.png", PAGE)
    write_file(tmp_path / "p.1.png", LINE)
    assert list_samples(tmp_path) == [("p.png#l1", "Total"), ("p.1.png", "x")]
