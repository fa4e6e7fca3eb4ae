"""One program of fastrl's ops, built and run from Python through graph_probe.c.

Nodes and states are their numbers. `graph.frl_NAME(...)` calls the C function of that name on the graph.
"""

import ctypes
import itertools

import numpy as np
from trainer_probe import Error, pointer

F32, I32 = 0, 1
COLS = 0


class Params(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int), ("count", ctypes.c_int))


def expect_close(actual, expected, context):
    expected = expected.detach().numpy().reshape(actual.shape)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-5 * np.abs(expected).max(), err_msg=context)


class Graph:
    def __init__(self, build_dir, rows):
        self.library = library = ctypes.CDLL(str(build_dir / "tests" / "graph_probe.so"))
        for name in ("frl_graph_create", "probe_backend", "probe_open"):
            getattr(library, name).restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(library.frl_graph_create(ctypes.c_uint64(1), ctypes.byref(Error())))
        self.rows = rows
        self.program = self.frl_begin(b"probe", rows)
        self.contents = {}
        self.trained = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.frl_graph_destroy()

    def __getattr__(self, name):
        def call(*arguments):
            converted = (ctypes.c_double(a) if isinstance(a, float) else a for a in arguments)
            return getattr(self.library, name)(self.handle, *converted)

        return call

    def table(self, array, weights=False):
        """A state of the array's first axis by all its others, of int32 or else of float32."""
        array = np.asarray(array)
        integers = array.dtype == np.int32
        array = np.ascontiguousarray(array, np.int32 if integers else np.float32).reshape(len(array), -1)
        state = self.probe_add_state(I32 if integers else F32, *array.shape, weights)
        self.contents[state] = array
        return state

    def data(self, array):
        return self.frl_rows(self.table(array))

    def weights(self, array):
        """A trained state. One of a single axis is a row, as a bias is."""
        self.trained.append(self.table(np.atleast_2d(array), weights=True))
        return self.trained[-1]

    def operand(self, array):
        """A node with the array's rows, and a state whose gradient is the node's, transposed."""
        array = np.reshape(array, (self.rows, -1))
        state, bias = self.weights(array.T), self.weights(0 * array[0])
        return self.frl_linear(self.data(np.eye(self.rows)), state, bias), state

    def keep(self, node):
        """A state that gets the node's value."""
        state = self.table(np.zeros((self.rows, self.probe_cols(node))))
        self.frl_scatter(state, node)
        return state

    def backward(self, node, gradient):
        """As PyTorch's `node.backward(gradient)`."""
        weighted = self.frl_binary(self.op("mul"), node, self.data(gradient))
        loss = self.frl_sum_rows(self.frl_sum(weighted, COLS))
        for _, run in itertools.groupby(enumerate(self.trained), lambda pair: pair[1] - pair[0]):
            states = [state for _, state in run]
            self.frl_backward(loss, Params(states[0], len(states)))

    def op(self, name):
        op = self.library.frl_op_find(name.encode())
        assert op, name
        return op

    def results(self, threads=2):
        """For the reference and each cpu variant: its name, and the values and the gradients by state."""
        backends = itertools.takewhile(bool, map(self.library.probe_backend, itertools.count()))
        for backend in map(ctypes.c_void_p, backends):
            error = Error()
            session = ctypes.c_void_p(
                self.library.probe_open(self.handle, backend, threads, ctypes.byref(error))
            )
            assert session, error.message
            for state, array in self.contents.items():
                self.library.probe_write(session, state, pointer(array))
            self.library.probe_run(session, self.program, self.rows)
            values = {state: self.read(session, state, False) for state in self.contents}
            gradients = {state: self.read(session, state, True) for state in self.trained}
            self.library.probe_close(session)
            yield ctypes.cast(backend, ctypes.POINTER(ctypes.c_char_p))[0].decode(), values, gradients

    def read(self, session, state, gradient):
        data = np.empty_like(self.contents[state])
        self.library.probe_read(session, state, gradient, pointer(data))
        return data
