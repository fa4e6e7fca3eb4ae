"""The image ops against PyTorch: values and every gradient, on the reference and each cpu variant."""

import ctypes

import numpy as np
import pytest
import torch
from graph_probe import Graph, expect_close

NATURE = ((32, 8, 4), (64, 4, 2), (64, 3, 1))


class Image(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("frames", "channels", "height", "width")),
        ("channels_last", ctypes.c_bool),
    )


class Window(ctypes.Structure):
    _fields_ = (("size", ctypes.c_int), ("stride", ctypes.c_int))


def check_layers(graph, node, x, layers, input_state=None):
    """Runs the layers, with ReLU between them, from fastrl's `node` and from PyTorch's `x`."""
    torch.manual_seed(0)
    y, parameters = x, {}
    for number, (filters, size, stride) in enumerate(layers):
        if number:
            y, node = y.relu(), graph.frl_unary(graph.op("relu"), node)
        layer = torch.nn.Conv2d(y.shape[1], filters, size, stride).double()
        states = [graph.weights(p.detach().numpy()) for p in layer.parameters()]
        parameters.update(zip(states, layer.parameters(), strict=True))
        node = graph.frl_convolve(node, Image(1, *y.shape[1:]), Window(size, stride), *states)
        y = layer(y)
    dy = torch.randn(y.shape)
    (y * dy).sum().backward()
    kept = graph.keep(node)
    graph.backward(node, dy.numpy())

    for backend, values, gradients in graph.results():
        expect_close(values[kept], y, backend)
        for state, parameter in parameters.items():
            expect_close(gradients[state], parameter.grad, backend)
        if input_state:
            expect_close(gradients[input_state].T, x.grad, backend)


@pytest.mark.parametrize(
    ("shape", "layers"),
    [
        ((19, 3, 7, 9), [(5, 3, 1)]),
        ((5, 2, 12, 9), [(33, 4, 2)]),
        ((1, 1, 11, 13), [(17, 2, 3)]),  # pixels between the windows
        ((17, 9, 5, 4), [(4, 1, 1)]),
        ((3, 2, 6, 6), [(2, 6, 9)]),  # one position
        ((21, 9, 19, 22), [(40, 4, 2), (33, 3, 1)]),  # by Winograd's method
        ((35, 3, 17, 22), [(8, 5, 3), (20, 2, 2), (3, 1, 2)]),
    ],
    ids=str,
)
def test_layers_match_conv2d(build_dir, shape, layers):
    x = torch.randn(shape, generator=torch.Generator().manual_seed(1)).double().requires_grad_()
    with Graph(build_dir, len(x)) as graph:
        node, state = graph.operand(x.detach().numpy())
        check_layers(graph, node, x, layers, state)


@pytest.mark.parametrize(
    ("image", "layers"),
    [
        (Image(4, 1, 84, 84, False), NATURE),
        (Image(1, 3, 37, 45, True), NATURE),
        (Image(2, 3, 5, 7, True), [(4, 2, 1)]),
        (Image(2, 3, 5, 7, False), [(4, 2, 1)]),
    ],
)
def test_networks_on_bytes_match_conv2d(build_dir, image, layers):
    rows, size = 9, (image.height, image.width)
    planar = np.random.default_rng(2).integers(256, size=(rows, image.frames, image.channels, *size))
    frames = (np.moveaxis(planar, 2, -1) if image.channels_last else planar).reshape(rows, image.frames, -1)
    padded = np.pad(frames, ((0, 0), (0, 0), (0, -frames.shape[-1] % 4))).astype(np.uint8, order="C")
    with Graph(build_dir, rows) as graph:
        node = graph.frl_pixels(graph.table(padded.view(np.float32)), 0, 0, image, 1 / 255)
        check_layers(graph, node, torch.tensor(planar.reshape(rows, -1, *size) / 255), layers)
