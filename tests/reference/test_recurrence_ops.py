"""Recurrent layers against PyTorch's LSTM and GRU, on the reference and each cpu variant."""

import ctypes
import itertools

import numpy as np
import pytest
import torch
from graph_probe import Graph, Params, expect_close

CELLS = (torch.nn.LSTM, torch.nn.GRU)  # in frl_cell's order
NAMES = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
INPUTS = 6


class Rnn(ctypes.Structure):
    _fields_ = (
        ("params", Params),
        *((name, ctypes.c_int) for name in ("cell", "layers", "hidden_size", "state_size")),
    )


class Recurred(ctypes.Structure):
    _fields_ = (("output", ctypes.c_int), ("state", ctypes.c_int))


def state_size(module):
    return module.num_layers * module.hidden_size * (2 if isinstance(module, torch.nn.LSTM) else 1)


def copy_of(graph, module):
    """fastrl's layers with the module's weights, and PyTorch's parameters by state."""
    graph.library.frl_rnn_scan.restype = graph.library.frl_rnn_step.restype = Recurred
    parameters = [getattr(module, f"{name}_l{layer}") for layer in range(module.num_layers) for name in NAMES]
    states = [graph.weights(p.detach().numpy()) for p in parameters]
    sizes = (module.num_layers, module.hidden_size, state_size(module))
    rnn = Rnn(Params(states[0], len(states)), CELLS.index(type(module)), *sizes)
    return rnn, dict(zip(states, parameters, strict=True))


def run_torch(module, x, state):
    """One sequence's outputs and its last state. States are rows, as fastrl has them."""
    parts = state.reshape(module.num_layers, -1, module.hidden_size).unbind(1)
    output, last = module(x, parts if len(parts) == 2 else parts[0])
    return output, torch.stack(last if len(parts) == 2 else (last,), 1).flatten()


def check(build_dir, module, lengths, apply):
    firsts = [0, *itertools.accumulate(lengths)]
    rows = firsts.pop()
    x = torch.randn(rows, INPUTS).double().requires_grad_()
    initial = torch.full((rows, state_size(module)), torch.nan).double()
    initial[firsts] = torch.randn(len(firsts), state_size(module)).double()
    outputs, states = zip(
        *(
            run_torch(module, steps, initial[first])
            for steps, first in zip(x.split(lengths), firsts, strict=True)
        ),
        strict=True,
    )
    y = torch.cat(outputs)
    dy = torch.randn(y.shape)
    (y * dy).sum().backward()

    with Graph(build_dir, rows) as graph:
        node, input_state = graph.operand(x.detach().numpy())
        rnn, parameters = copy_of(graph, module)
        starts = graph.data(np.isin(np.arange(rows), firsts))
        result = apply(graph, rnn, node, graph.data(initial.numpy()), starts)
        output, state = graph.keep(result.output), graph.keep(result.state)
        graph.backward(result.output, dy.numpy())
        for backend, values, gradients in graph.results():
            expect_close(values[output], y, backend)
            expect_close(values[state][np.cumsum(lengths) - 1], torch.stack(states), backend)
            expect_close(gradients[input_state].T, x.grad, backend)
            for weights, parameter in parameters.items():
                expect_close(gradients[weights], parameter.grad, backend)


def new_module(cell, width, layers):
    torch.manual_seed(0)
    return cell(INPUTS, width, layers).double()


def scan(graph, rnn, x, initial, starts):
    return graph.frl_rnn_scan(rnn, x, initial, starts)


def step(graph, rnn, x, state, _starts):
    return graph.frl_rnn_step(rnn, x, state)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(
    ("width", "layers", "lengths"),
    [
        (64, 1, [128]),
        (17, 2, [1, 7, 30, 1, 1, 12]),
        (5, 1, [5] * 16),
        (1, 2, [3, 20]),
        (130, 1, [4, 1, 6]),
    ],
    ids=str,
)
def test_a_scan_matches_pytorch_on_each_sequence(build_dir, cell, width, layers, lengths):
    check(build_dir, new_module(cell, width, layers), lengths, scan)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(("width", "layers"), [(1, 1), (17, 2)])
def test_a_step_matches_pytorch(build_dir, cell, width, layers):
    check(build_dir, new_module(cell, width, layers), [1] * 19, step)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("scale", [1, 1000])  # the larger saturates every gate
def test_a_step_from_each_state_of_a_scan_gives_the_next(build_dir, cell, scale):
    rows, module = 40, new_module(cell, 9, 2)
    x = scale * torch.randn(rows, INPUTS).numpy()

    def states_after(apply, before):
        with Graph(build_dir, rows) as graph:
            rnn, _ = copy_of(graph, module)
            result = apply(graph, rnn, graph.data(x), graph.data(before), graph.data(np.zeros(rows)))
            state = graph.keep(result.state)
            graph.backward(result.output, np.ones((rows, module.hidden_size)))
            results = list(graph.results())
        assert all(np.isfinite(g).all() for *_, gradients in results for g in gradients.values())
        return [values[state] for _, values, _ in results]

    zeros = np.zeros((rows, state_size(module)))
    scanned = states_after(scan, zeros)
    stepped = states_after(step, np.concatenate([zeros[:1], scanned[0][:-1]]))
    for states in scanned + stepped:
        np.testing.assert_allclose(states, scanned[0], atol=1e-5 if scale == 1 else 1e-3)
