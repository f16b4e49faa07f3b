"""Model folders whose weights come from their names, so that a fixture need not hold them."""

import json
import math
import zlib

import numpy as np
from safetensors.numpy import load_file, save_file


def seeded_array(name, shape):
    # RandomState's stream is the same in every version of NumPy.
    noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if len(shape) > 1:
        return np.asarray(noise / math.sqrt(math.prod(shape[1:])), np.float32)
    return np.asarray(0.1 * noise + ("bias" not in name), np.float32)


def write_folder(files, folder):
    """`files` gives each path's JSON content, a template's text, or its tensors' shapes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".safetensors":
            weights = {key: seeded_array(key, shape) for key, shape in content.items()}
            save_file(weights, path, {"format": "pt"})
        else:
            path.write_text(content if path.suffix == ".jinja" else json.dumps(content))
    return folder


def describe_folder(folder):
    """Give the `files` from which `write_folder` builds a folder like this one."""
    return {p.relative_to(folder).as_posix(): describe(p) for p in sorted(folder.rglob("*.*"))}


def describe(path):
    if path.suffix == ".safetensors":
        return {key: list(weight.shape) for key, weight in load_file(path).items()}
    return path.read_text() if path.suffix == ".jinja" else json.loads(path.read_text())
