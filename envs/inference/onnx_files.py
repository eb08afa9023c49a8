"""Opening an ONNX model, the same from any folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input

_DAMAGED = "not an ONNX model, or a damaged one"
_EXTERNAL_DATA_KEY = b"location"
# onnxruntime leads up to a cause with its status and the place in its source.
_PREAMBLE = re.compile(r"^\[ONNXRuntimeError\] : \d+ : \w+ : (\S+:\d+ .*?\) (const )?)?")


def with_external_data(model: bytes, folder: Path) -> bytes:
    """The model, with any weights that it keeps in files of `folder` taken in.

    Given bytes, onnxruntime would look for those in the current folder.
    """
    if _EXTERNAL_DATA_KEY not in model:  # which spares most policies the import
        return model
    import onnx
    from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data

    try:
        whole = onnx.load_from_string(model)
    except Exception:  # protobuf's own, which onnx does not export
        raise InputError(_DAMAGED) from None
    for tensor in filter(uses_external_data, _parts(whole, onnx.TensorProto)):
        name = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
        note_input(folder / name)
        try:
            load_external_data_for_tensor(tensor, os.fspath(folder.absolute()))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise InputError(
                f"its weights are in {name!r:.100}, which must lie beside it, whole and not as a "
                f"link: {_one_line(error)}"
            ) from None
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return bytes(whole.SerializeToString())


def _parts(message: Any, kind: type) -> Iterator[Any]:
    """All of that kind within a protocol buffer, at any depth."""
    if isinstance(message, kind):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part, kind)


def open_session(model: bytes) -> Any:
    # Without this, onnxruntime starts an uploader that the call below does not stop.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are too small to share out
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no common base of their own
        if isinstance(error, InvalidProtobuf) or not model:
            raise InputError(_DAMAGED) from None
        raise InputError(
            f"onnxruntime {onnxruntime.__version__} cannot load it: {_one_line(error)}; upgrade "
            "onnxruntime, or export it with IR version 8, opset 15 and standard operators"
        ) from None


def _one_line(error: Exception) -> str:
    return f"{_PREAMBLE.sub('', ' '.join(str(error).split())).rstrip('.'):.400}"
