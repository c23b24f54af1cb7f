"""Run an ONNX graph."""

from edge.arrays import Array


class Graph:
    """A graph with one input, on one thread. Calling it gives its last output."""

    def __init__(self, model: bytes) -> None:
        # Not at the top: a build for a newer processor dies on import, and `doctor` must say so.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The graphs are tiny, and a pool of threads would spin while the kiosk stands idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # an arena never gives back its largest request
        options.enable_mem_pattern = False  # it would remember a plan for each size of input
        options.log_severity_level = 4  # faults arrive as exceptions
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self._output = [self._session.get_outputs()[-1].name]

    def __call__(self, values: Array) -> Array:
        result: Array = self._session.run(self._output, {self._input: values})[0]
        return result
