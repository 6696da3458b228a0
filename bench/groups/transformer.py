"""The tutorial's transformer as a saved function, with random weights, against eager PyTorch."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..device import HOST_SPECIAL
from ..formula import execute
from ..libraries import Work
from ..measure import check, median_ms, round_trip
from ..rig import Rig
from ..rows import Row
from ..wire import Array, Body, json_body, safetensors_body

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
WORDS, POSITIONS, WIDTH, HIDDEN, LAYERS, HEADS = 30522, 512, 384, 1536, 6, 12  # as in MiniLM
TOKENS = 128
TOLERANCE = 1e-4


def tutorial_program() -> str:
    text: str = re.findall(r"`embed.py`:\n\n```python\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)[
        0
    ]
    return text


def random_weights(words: int) -> dict[str, Array]:
    generator, weights = np.random.default_rng(0), {}

    def add(name: str, *shape: int, mean: float = 0) -> None:
        weights[name] = mean + 0.05 * generator.standard_normal(shape, np.float32)

    def add_linear(name: str, outputs: int, inputs: int) -> None:
        add(f"{name}.weight", outputs, inputs)
        add(f"{name}.bias", outputs)

    def add_layer_norm(name: str) -> None:
        add(f"{name}.LayerNorm.weight", WIDTH, mean=1)
        add(f"{name}.LayerNorm.bias", WIDTH)

    for table, rows in [("word", words), ("position", POSITIONS), ("token_type", 2)]:
        add(f"embeddings.{table}_embeddings.weight", rows, WIDTH)
    add_layer_norm("embeddings")
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            add_linear(f"{layer}.attention.{part}", WIDTH, WIDTH)
        add_layer_norm(f"{layer}.attention.output")
        add_linear(f"{layer}.intermediate.dense", HIDDEN, WIDTH)
        add_linear(f"{layer}.output.dense", WIDTH, HIDDEN)
        add_layer_norm(f"{layer}.output")
    return weights


def embed_with_torch(torch: Any, weights: dict[str, Any], host_tokens: Array) -> Any:
    """Uses PyTorch's own kernel for each layer. The tokens and the answer are on the host."""
    functional = torch.nn.functional

    def linear(x: Any, name: str) -> Any:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def layer_norm(x: Any, name: str) -> Any:
        gain, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(x, (WIDTH,), gain, bias, 1e-12)

    def attend(x: Any, mask: Any, name: str) -> Any:
        q, k, v = (
            linear(x, f"{name}.{part}").unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)

    words = weights["embeddings.word_embeddings.weight"]
    with torch.inference_mode():
        tokens = torch.from_numpy(host_tokens).to(words.device)
        is_word = tokens != 0
        mask = torch.where(is_word[:, None, None], 0.0, -torch.inf)
        x = (
            functional.embedding(tokens, words)
            + weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        x = layer_norm(x, "embeddings")
        for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
            y = attend(x, mask, f"{layer}.attention.self")
            y = linear(y, f"{layer}.attention.output.dense")
            x = layer_norm(x + y, f"{layer}.attention.output")
            y = functional.gelu(linear(x, f"{layer}.intermediate.dense"))
            x = layer_norm(x + linear(y, f"{layer}.output.dense"), f"{layer}.output")
        return functional.normalize((x * is_word[:, :, None]).sum(1)).cpu().numpy()


def embed(rig: Rig) -> Iterator[Row]:
    http, program, words = rig.http(), tutorial_program(), rig.side(WORDS)
    weights = random_weights(words)
    tokens = np.random.default_rng(1).integers(1, words, (1, rig.side(TOKENS)))
    http.request("PUT", "/v1/arrays/minilm", safetensors_body(weights))
    http.request("PUT", "/v1/functions/embed", Body("text/plain", [program.encode()]))
    exchange = partial(http.run, "functions/embed", json_body({"tokens": tokens.tolist()}))
    with_numpy = partial(execute(program, HOST_SPECIAL, minilm=weights)["embed"], tokens)
    expected = with_numpy()
    rig.warm_up(exchange)
    check(np.array(exchange().json["result"]), expected, TOLERANCE)
    trip = round_trip(exchange)
    work = f"the tutorial's transformer on {tokens.size} tokens, JSON over HTTP"
    row = Row("", work, "ms", trip.ms, note=trip.note)
    if rig.with_peers:
        peer: Work = with_numpy
        row.peer = rig.device.library
        if torch := rig.device.torch:
            on_device = {
                name: torch.from_dlpack(rig.device.xp.asarray(each))
                for name, each in weights.items()
            }
            peer, row.peer = partial(embed_with_torch, torch, on_device, tokens), "PyTorch"
        check(peer(), expected, TOLERANCE)
        row.peer_figure = median_ms(peer)
    yield row
