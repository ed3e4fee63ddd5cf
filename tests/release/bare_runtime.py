"""Runs a model with nothing but NumPy and a runtime: MODULE MODEL LINES.npz OUT.npz. Prints the version."""

import sys
from importlib import import_module

import numpy as np

module, model, lines, out = sys.argv[1:]
interpreter = import_module(f"{module}.interpreter").Interpreter(model)
[pixels], [log_probs] = interpreter.get_input_details(), interpreter.get_output_details()
outputs = []
for line in np.load(lines).values():
    interpreter.resize_tensor_input(pixels["index"], (1, *line.shape, 1))
    interpreter.allocate_tensors()
    interpreter.set_tensor(pixels["index"], line[None, :, :, None])
    interpreter.invoke()
    outputs.append(interpreter.get_tensor(log_probs["index"])[0])
np.savez(out, *outputs)
print(import_module(module).__version__)
