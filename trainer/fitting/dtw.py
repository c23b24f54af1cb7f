"""The graph of dynamic time warping (DTW). It has nothing to learn."""

from onnx import TensorProto, helper


def export_dtw() -> bytes:
    """From (n, m) costs to (2, steps) indices, by onnxruntime's own dynamic time warping."""
    graph = helper.make_graph(
        [helper.make_node("DynamicTimeWarping", ["costs"], ["path"], domain="com.microsoft")],
        "dtw",
        [helper.make_tensor_value_info("costs", TensorProto.FLOAT, [None, None])],
        [helper.make_tensor_value_info("path", TensorProto.INT32, [2, None])],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
