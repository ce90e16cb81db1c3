"""Runs `bitesurv export`, which writes an ensemble as ONNX and as quantised TFLite.

Each file is then checked against the same model in Keras.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import quantizer, recipe
from onnx import TensorProto, compose, helper

from bitesurv.models.arrays import Floats
from bitesurv.models.description import ONNX_FORMAT, OnnxDescription, Preprocessing, Stage
from bitesurv.models.ensemble import Ensemble, HeadOps, class_logits
from bitesurv.models.networks.network import Device, Session, squared
from bitesurv.models.networks.weights import runnable_graph
from bitesurv.models.onnx_classifier import write_description
from bitesurv.photos.framing import Pixels
from bitesurv.training.networks.keras_models import keras_model
from bitesurv.training.networks.onnx_graph import IR_VERSION, OPSET, GraphWriter, batch_of

MIN_AGREEMENT = 0.98
_LEAST_ROUNDED = 9000  # Smaller kernels take little room, and suffer most from rounding.


@dataclass(frozen=True)
class ExportedFile:
    """An exported file, and how well its answers agree with those of Keras."""

    path: Path
    share_of_float_size: float
    agreement: float
    """The share of photos on which its best guess is Keras's."""
    largest_difference: float
    """The largest difference from Keras in any probability."""


def export(
    model: Ensemble, stage: Stage, photos: Sequence[Pixels], folder: Path
) -> list[ExportedFile]:
    """Writes a stage as `model.onnx` and `model.tflite`, and checks both on these photos."""
    ensemble = keras_model(model, stage)
    batch = np.array([squared(pixels, ensemble.input_shape[1]) for pixels in photos])
    expected = ensemble.predict(batch.astype(np.float32), batch_size=4, verbose=0)

    def checked(path: Path, found: Floats) -> ExportedFile:
        """Compares the probabilities that an exported file gave with those of Keras."""
        size = path.stat().st_size / (4 * ensemble.count_params())
        agreement = (found.argmax(axis=1) == expected.argmax(axis=1)).mean()
        return ExportedFile(path, size, float(agreement), float(np.abs(found - expected).max()))

    folder.mkdir(parents=True, exist_ok=True)
    onnx_file, lite_file = folder / "model.onnx", folder / "model.tflite"
    save_as_onnx_classifier(model, stage, onnx_file)
    lite_file.write_bytes(_quantised(_tflite(ensemble)))
    return [
        checked(onnx_file, Session(onnx_file.read_bytes(), Device())(batch)),
        checked(lite_file, _run_tflite(lite_file, batch)),
    ]


def save_as_onnx_classifier(model: Ensemble, stage: Stage, path: Path) -> None:
    """Writes a stage's ONNX graph, and the files that make its folder a model of its own.

    `measured` is not copied: it describes the whole cascade with its test of novelty.
    """
    onnx.save(onnx_ensemble(model, stage), path)
    source = model.description
    side = model.network(stage.networks[0]).side
    description = OnnxDescription(
        format_version=ONNX_FORMAT,
        name=source.name,
        classes=source.classes,
        graph=path.name,
        preprocessing=Preprocessing(
            size=(side, side), resize="stretch", channels="rgb", layout="nhwc", scale=1
        ),
        output="probabilities",
        certain_from=source.thresholds.certain_from,
    )
    hashes = {key: array for key, array in model.arrays.items() if key == "trained_on"}
    write_description(path.parent, description, hashes)


def _tflite(ensemble: keras.Model) -> bytes:
    """Converts a Keras model to a TFLite model in floats, which takes one photo at a time."""
    one_photo = tf.TensorSpec((1, *ensemble.input_shape[1:]), name="pixels")
    traced = tf.function(ensemble).get_concrete_function(one_photo)
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([traced]).convert())


def _quantised(in_float: bytes) -> bytes:
    """Rounds a TFLite model's large weights to 8 bits.

    The activations stay in floats, since rounding them changes these networks' answers.
    """
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "float.tflite")
        source.write_bytes(in_float)
        [rule] = recipe.weight_only_wi8_afp32()
        rule["op_config"]["min_weight_elements"] = _LEAST_ROUNDED
        result = quantizer.Quantizer(str(source), [rule]).quantize()
        return bytes(result.quantized_model)


def _run_tflite(path: Path, batch: Pixels) -> Floats:
    """Runs a TFLite file on each photo, and returns the probabilities."""
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    (pixels,), (probabilities,) = interpreter.get_input_details(), interpreter.get_output_details()
    found = []
    for photo in batch:
        interpreter.set_tensor(pixels["index"], photo[None].astype(np.float32))
        interpreter.invoke()
        found.append(interpreter.get_tensor(probabilities["index"])[0])
    return np.array(found)


def onnx_ensemble(model: Ensemble, stage: Stage) -> onnx.ModelProto:
    """Builds one ONNX graph of a whole stage, from `pixels` (RGB bytes) to `probabilities`."""
    writer, side, features = GraphWriter(), model.network(stage.networks[0]).side, []
    for name in stage.networks:
        files = model.network(name)
        network = runnable_graph(files, int8=False)
        graph = compose.add_prefix_graph(network.graph, f"{name}/", inplace=True)
        shown = "pixels"
        if files.side != side:
            sizes = writer.constant([files.side] * 2)
            shown = writer.node("Cast", shown, to=TensorProto.FLOAT)
            shown = writer.node("Resize", shown, "", "", sizes, mode="linear", axes=(1, 2))
        writer.nodes += [helper.make_node("Identity", [shown], [f"{name}/pixels"]), *graph.node]
        writer.constants += graph.initializer
        axes = writer.constant([1, 2])
        features.append(writer.node("ReduceMean", f"{name}/feature_map", axes, keepdims=0))

    def floats(values: Floats | float) -> str:
        return writer.constant(values, np.float32)

    node = writer.node
    ops = HeadOps[str](
        dense=lambda x, kernel, bias: node("Gemm", x, floats(kernel), floats(bias)),
        concatenate=lambda xs: node("Concat", *xs, axis=1),
        softmax=lambda x: node("Softmax", x),
        relu=lambda x: node("Relu", x),
        log_mean=lambda xs, epsilon: node("Log", node("Add", node("Mean", *xs), floats(epsilon))),
        divide=lambda x, divisor: node("Div", x, floats(divisor)),
    )
    logits = class_logits(model, stage, features, ops)
    whole = helper.make_graph(
        [*writer.nodes, helper.make_node("Softmax", [logits], ["probabilities"])],
        model.description.name,
        [batch_of("pixels", TensorProto.UINT8, (0, side, side, 3))],
        [batch_of("probabilities", TensorProto.FLOAT, (0, len(model.description.classes)))],
        writer.constants,
    )
    return helper.make_model(
        whole, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
    )
