"""Seeded ways to spoil a file: its bytes, its words, or one value inside a sound container."""

import io
import json
import re
import zipfile

import numpy as np
import onnx

_WORDS = (
    *("", "0", "-1", "0.5", "1e308", "-1e999", "1e-320", "nan", "inf", "NaN", "Infinity"),
    *("9" * 30, "9" * 400, "9" * 5000, "true", "null", "[]", "{}", '""', "[[1]]", "\0", "é\u202e"),
    *("../..", "2020-13-45", "x" * 300, "²"),
)
_VALUES = (
    *(None, True, 0, -1, 0.5, 1e308, 10**30, 10**400, float("inf"), float("nan")),
    *("", "text", "\0", "../..", "x" * 300, [], [None], [[1]], ["a"], {}, {"a": 1}),
)
_WORD = re.compile(rb"[-+\w.]+")
_DEEP = 30_000
_LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
_MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)
)
_EXTREME_TEXTS = (
    "[" * _DEEP,
    "a = " + "[" * _DEEP,
    "a." * _DEEP + "a = 1",
    "<mujoco>" + "<body>" * _DEEP + "</body>" * _DEEP + "</mujoco>",
    "1" * 10 * _DEEP + "x",
    " " * 10 * _DEEP + "x",
    "1," * 10 * _DEEP,
)


def spoilt(content, suffix, rng):
    """A few words on what is done, and the result."""
    ways = [_bytes, _words] if _is_text(content) else [_bytes]
    ways += {".json": [_json] * 2, ".npz": [_archive] * 3, ".npy": [_npy]}.get(suffix, [])
    ways += {".onnx": [_onnx] * 2, ".safetensors": [_safetensors] * 2}.get(suffix, [])
    way = rng.choice(ways)
    return way.__name__.lstrip("_"), way(content, rng)


def extremes(content, suffix, quick):
    """Empty, deeply nested, slow to match or, unless `quick`, far larger once it is unpacked."""
    yield "empty", b""
    if _is_text(content):
        for text in _EXTREME_TEXTS:
            yield f"only {text[:9]!r}...", text.encode()
            if not quick:
                yield f"then {text[:9]!r}...", content + b"\n" + text.encode()
    if suffix == ".yaml":
        yield "aliases", f"supervisor:\n ros__parameters:\n  a: {{{_flow(_LAUGHS)}}}".encode()
        yield "merges", content + _MERGES.encode()
    if suffix == ".npz" and not quick:
        yield "bomb", _bomb(content)
    if suffix in _METADATA:
        yield "nested metadata", _METADATA[suffix](content, lambda _: "[" * _DEEP)


def _flow(block):
    return ", ".join(block.splitlines())


def _is_text(content):
    return b"\0" not in content and content[:200].isascii()


def _bytes(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        # Headers and footers hold most of a file's structure.
        near = min(int(rng.expovariate(1 / 150)), len(content))
        at = rng.choice([rng.randint(0, len(content)), near, len(content) - near])
        span, before = rng.choice([1, 1, 2, 4, 8, 64]), content[:at]
        filling = rng.choice([rng.randbytes(span), b"\0" * span, b"\xff" * span, b"\x7f" * span])
        content = rng.choice(
            [
                *[before + filling + content[at + span :]] * 4,
                before,
                before + content[at + span :],
                before + content[at : at + span] + content[at:],
            ]
        )
    return content


def _words(content, rng):
    if rng.random() < 0.25:
        lines = content.splitlines(keepends=True)
        lines[rng.randrange(len(lines))] = rng.choice(lines) * rng.randrange(3)
        return b"".join(lines)
    words = list(_WORD.finditer(content))
    word = rng.choice(words[: rng.choice([20, len(words)])])
    other = rng.choice(words)[0] if rng.random() < 0.2 else rng.choice(_WORDS).encode()
    return content[: word.start()] + other + content[word.end() :]


def _json(content, rng):
    def changed(value):
        if not (isinstance(value, dict | list) and value) or rng.random() < 0.15:
            return rng.choice(_VALUES)
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.1:
            del value[key]
        else:
            value[key] = changed(value[key])
        return value

    return json.dumps(changed(json.loads(content))).encode()


def _npy(content, rng):
    array = np.load(io.BytesIO(content))
    flat = array.ravel().astype(float) if array.dtype.kind in "fiu" else np.zeros(array.size)
    if flat.size:
        flat[rng.randrange(flat.size)] = rng.choice([np.nan, np.inf, 1e300, 1e8, -1, 7])
    rows = np.atleast_1d(array)
    choices = [flat.reshape(array.shape)] * 3 + [np.zeros_like(array), array.T, array[None]]
    choices += [rows[:0], rows[:1], rows[1:], rows[..., 1:], flat, array.astype(str)]
    choices += [np.array(1), np.zeros(array.shape, "c8"), np.zeros(array.shape, "i4,i4")]
    np.save(written := io.BytesIO(), rng.choice(choices))
    return written.getvalue()


def _archive(content, rng):
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    name = rng.choice(list(members))
    members[name] = rng.choice([_npy, _npy, _npy, _bytes, lambda *_: None])(members[name], rng)
    with zipfile.ZipFile(written := io.BytesIO(), "w") as new:
        for name, member in members.items():
            if member is not None:
                new.writestr(name, member)
    return written.getvalue()


def _bomb(content):
    """Its largest array becomes 300 MB of zeros."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        largest, *others = sorted(old.infolist(), key=lambda entry: -entry.file_size)
        written = io.BytesIO()
        with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
            for entry in others:
                new.writestr(entry.filename, old.read(entry))
            with new.open(largest.filename, "w") as member:
                np.save(member, np.broadcast_to(np.int8(0), 300_000_000))
    return written.getvalue()


def _with_onnx_metadata(content, change):
    model = onnx.load_from_string(content)
    (entry,) = (each for each in model.metadata_props if each.key == "onlooker")
    entry.value = change(entry.value)
    return model.SerializeToString()


def _with_safetensors_metadata(content, change):
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    header["__metadata__"]["onlooker"] = change(header["__metadata__"]["onlooker"])
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content[end:]


_METADATA = {".onnx": _with_onnx_metadata, ".safetensors": _with_safetensors_metadata}


def _onnx(content, rng):
    return _with_onnx_metadata(content, lambda text: _json(text, rng).decode())


def _safetensors(content, rng):
    return _with_safetensors_metadata(content, lambda text: _json(text, rng).decode())
