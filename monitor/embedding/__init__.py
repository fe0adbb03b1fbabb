"""Text to vectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from monitor.settings.core import TextPart
from monitor.text.headlines import bare_headline
from state.records import Article

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# More than any 512-token model reads. It spares the tokenizer the rest of a long text.
MAX_CHARACTERS = 4000
LARGEST = 63  # of a stored vector's values


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row per text, for at least one text. A row does not depend on the other texts."""


def load_encoder(model: str, threads: int | None = None) -> Encoder:
    """`model` is a folder, or a name on the Hugging Face Hub with an optional `@revision`."""
    from monitor.embedding import onnx

    if model == ENGLISH_MODEL:
        return onnx.OnnxEncoder(threads)
    from monitor.embedding.transformer import TransformerEncoder

    return TransformerEncoder(model, threads)


def text_of(title: str, body: str, part: TextPart) -> str:
    """The part of an article that is read. One that lacks that part is read by what it has."""
    chosen = {"headline": title, "body": body}.get(part)
    return (chosen or f"{title}\n{body[:MAX_CHARACTERS]}".strip())[:MAX_CHARACTERS]


def embed_articles(encoder: Encoder, articles: Sequence[Article], part: TextPart) -> NDArray[np.int8]:
    return quantise(encoder.encode([text_of(bare_headline(one.title, one.source), one.body, part) for one in articles]))


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Keep each direction in a byte per dimension, from -63 to 63, which `monitor.runtime.products` needs.

    Products of such vectors are whole numbers, so similarities are the same in any order of summation: on any number
    of threads, and before and after a restart.
    """
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.float32(1e-12))
    return np.rint(vectors * (LARGEST / largest)).astype(np.int8)
