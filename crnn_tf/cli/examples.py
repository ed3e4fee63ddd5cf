"""The `examples:` section at the end of each command's help."""

EXAMPLES = {
    "": ["ocr receipt.jpg", "run my-lines --out run --minutes 10", "inspect latin"],
    "read": ["line.png", r"plates --model run --pattern '[A-Z]{3}\d{4}' --json"],
    "ocr": ["receipt.jpg", "scans --json --draw outlined", r"label.jpg --pattern '\d\d/\d\d/\d{4}'"],
    "run": ["my-lines --out run --minutes 10", "--recipe recipe.yaml --out run --max-size 400kB"],
    "train": [
        "my-lines --out run --epochs 20 --learning-rate 1e-3",
        "my-lines --out run --from-scratch --preset base",
    ],
    "prune": ["run --sparsity 0.7", "run --max-size 400kB"],
    "qat": ["run --minutes 2"],
    "export": ["run", "run --kind float16", "latin --kind portable --widths 128,256 --out portable.tflite"],
    "eval": ["test-lines --model run --out report", "test-pages --task ocr"],
    "check": ["my-lines", "my-lines --val val-lines --charset ascii"],
    "prelabel": ["photos --out review"],
    "synth": ["--out lines --count 10000", r"--out codes --pattern '[A-Z]{3}-\d{4}' --font my-fonts"],
    "preview": ["my-lines --out sheet.png"],
    "lm": ["corpus.txt --out text.lm", "my-lines --holdout --out labels.lm"],
    "tune": ["val-lines --model run --lm text.lm --out tuned.tflite"],
    "pack": [r"--model run --pattern '[A-Z]{3}\d{4}' --out plates.tflite"],
    "inspect": ["latin", "run/model.tflite --json"],
    "compare": ["run", "run test-lines --protocol nocase"],
    "bench": ["latin-tiny", "run --widths 128,320 --threads 1,2"],
    "device": ["test-lines --model run", "test-lines --min-accuracy 95% --max-latency 10ms"],
}
"""Each command's example arguments. The empty key is for the top-level help."""


def format_examples(command: str) -> str:
    """Return the help section for `command`."""
    lines = [f"  {f'crnn {command}'.strip()} {arguments}" for arguments in EXAMPLES[command]]
    return "\n".join(["examples:", *lines])
