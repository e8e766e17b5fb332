import keras
import numpy as np
import pytest

from lungscreen.errors import SetupError
from lungscreen.inference.backend import open_backend
from lungscreen.inference.onnx_header import read_header
from lungscreen.inference.signatures import SIGNATURES
from lungscreen.training.export import export
from lungscreen.training.run import TrainingRun


def outliner_of_any_size(channels=1):
    cube = keras.Input((None, None, None, 1))
    halved = keras.layers.Conv3D(2, 2, strides=2)(cube)
    return keras.Model(cube, keras.layers.Conv3DTranspose(channels, 2, strides=2)(halved))


def test_a_version_keeps_the_last_calibration_and_declares_the_shapes_of_its_config(tmp_path, backend):
    run, network = TrainingRun(tmp_path, tmp_path, tmp_path / "models"), outliner_of_any_size()
    shipped = backend.calibration("outliner")
    for number, given, shift in (
        (2, None, shipped["logit_shift"]),
        (3, {"logit_shift": np.float32(2)}, 2),
        (4, None, 2),
    ):
        path = export("outliner", network, run, calibration=given)
        own = open_backend(models=run.models)
        assert own.version("outliner").startswith(f"{number}-")
        assert own.calibration("outliner") == {**shipped, "logit_shift": shift}
    assert [folder.name for folder in run.models.iterdir()] == ["outliner"]
    reported = list(read_header(path.read_bytes()).outputs[0].shape[1:])
    assert tuple(reported) == SIGNATURES["outliner"].output_shape
    assert f"TYPE_FP32, dims: {reported}" in (run.models / "outliner" / "config.pbtxt").read_text()


def test_a_failed_export_leaves_nothing(tmp_path):
    with pytest.raises(SetupError, match="this model needs"):
        export("outliner", outliner_of_any_size(channels=2), TrainingRun(tmp_path, tmp_path, tmp_path / "models"))
    assert not list((tmp_path / "models").iterdir())
