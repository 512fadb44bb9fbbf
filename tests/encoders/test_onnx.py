import os

from spacy_pnrnet.model.encoders import onnx


def test_telemetry_is_off_before_the_runtime_is_imported(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(onnx, "import_extra", lambda *names: dict(os.environ))
    assert onnx.import_onnxruntime() == {"ORT_DISABLE_TELEMETRY": "1"}
