import json
import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from crnn_converters.portable import convert_to_portable
from crnn_tf import CrnnError, Recognizer
from crnn_tf.cli import main
from crnn_tf.decoder import Decoder
from crnn_tf.modelfile import ModelFile
from crnn_tf.preprocess import resize_image
from crnn_tf.pretrained import resolve_model_path
from crnn_tf.runtime import LiteRtModel
from support.images import generate_texts, render_line
from support.pretrained_models import PRETRAINED_MODELS
from support.tflite_metadata import read_tensor_metadata


@pytest.fixture(scope="module")
def source():
    return ModelFile.read(resolve_model_path("latin"))


@pytest.fixture(scope="module")
def portable(source):
    return convert_to_portable(source, [256, 128])


def run_signature(interpreter, line):
    outputs = interpreter.get_signature_runner(f"width_{line.shape[1]}")(pixels=line[None, :, :, None])
    assert outputs["code_points"].dtype == np.int32
    return "".join(chr(code) for code in outputs["code_points"][0] if code), outputs["confidence"].item()


@pytest.mark.parametrize("name", PRETRAINED_MODELS)
def test_portable_alternating_widths_give_the_greedy_text_of_the_source(name):
    source = ModelFile.read(resolve_model_path(name))
    interpreter = Interpreter(model_content=convert_to_portable(source, [128, 256]).to_bytes())
    source_model = LiteRtModel(source)
    decoder = Decoder(source.info.charset.symbols, blank=0, beam_width=1)
    for index, text in enumerate(generate_texts(20, "aalo00 1")):
        line = resize_image(
            np.asarray(render_line(f"T{text}y")), source.info.geometry.height, 128 << index % 2
        )
        assert (
            run_signature(interpreter, line)[0] == decoder.decode(source_model.log_probs(line))[0].text != ""
        )


def test_portable_confidence_is_high_for_text_and_blank_image_is_empty(portable):
    interpreter = Interpreter(model_content=portable.to_bytes())
    line = resize_image(np.asarray(render_line("Total")), 32, 128)
    text, confidence = run_signature(interpreter, line)
    assert text == "Total" and 0.5 < confidence < 1
    assert run_signature(interpreter, 200 + line // 64) == ("", 1)


def test_recognizer_with_far_wider_fixed_width_matches_source_text_and_positions(source):
    recognizer = Recognizer(LiteRtModel(convert_to_portable(source, [512])))
    source_recognizer = Recognizer(LiteRtModel(source))
    for text in ("47", "need", "2580", "recognition"):
        reading, expected = (each.read(render_line(text)) for each in (recognizer, source_recognizer))
        assert reading.text == expected.text == text
        assert [char.x for char in reading.chars] == pytest.approx([char.x for char in expected.chars], abs=6)


def test_litert_model_with_portable_file_pads_as_apps_do(portable):
    line = resize_image(np.asarray(render_line("47")), 32, 64)
    padded = np.pad(line, ((0, 0), (0, 64)), constant_values=255)
    signature = Interpreter(model_content=portable.to_bytes()).get_signature_runner("width_128")
    expected = signature(pixels=padded[None, :, :, None])["log_probs"][0, :16]
    np.testing.assert_array_equal(LiteRtModel(portable).log_probs(line), expected)


def test_portable_signatures_are_static_described_and_share_weights(source, portable):
    interpreter = Interpreter(model_content=portable.to_bytes())
    for width in (128, 256):
        details = interpreter.get_signature_runner(f"width_{width}").get_input_details()["pixels"]
        assert (details["dtype"], details["shape_signature"].tolist()) == (np.uint8, [1, 32, width, 1])
    tensor_names = ["pixels"], ["code_points", "confidence", "log_probs"]
    assert read_tensor_metadata(portable.graph) == {"width_128": tensor_names, "width_256": tensor_names}
    assert len(portable.graph) < 1.2 * len(source.graph)


@pytest.mark.parametrize(
    ("widths", "info_changes", "message"),
    [
        ([], {}, "at least one input width"),
        ([100], {}, "multiple of 32"),
        ([128], {"direction": "rtl"}, "right-to-left"),
    ],
)
def test_convert_to_portable_unsupported_request_raises(source, widths, info_changes, message):
    with pytest.raises(CrnnError, match=message):
        convert_to_portable(
            replace(source, info=msgspec.structs.replace(source.info, **info_changes)), widths
        )


def test_convert_to_portable_stored_constraint_is_dropped_with_warning(source, caplog):
    file = convert_to_portable(replace(source, attachments={"decoder/constraint.bin": b""}), [128])
    assert not file.attachments and "without the stored constraints" in caplog.text


def test_export_command_portable_takes_a_pretrained_model_or_a_run(tmp_path, capsys):
    shutil.copy(resolve_model_path("latin"), tmp_path / "model.tflite")
    flags = ["--kind", "portable", "--widths", "128,256", "--json", "--out"]
    for model in ("latin", str(tmp_path)):
        assert main(["export", model, *flags, str(tmp_path / "portable.tflite")]) == 0
        assert json.loads(capsys.readouterr().out)["signatures"] == ["width_128", "width_256"]
        assert Recognizer(tmp_path / "portable.tflite").read(render_line("Total")).text == "Total"
    assert main(["export", str(tmp_path), *flags, str(tmp_path / "model.tflite")]) == 1
    assert "must not overwrite" in capsys.readouterr().err
    assert main(["export", str(tmp_path / "portable.tflite"), *flags, str(tmp_path / "again.tflite")]) == 1
    assert "has fixed widths" in capsys.readouterr().err
