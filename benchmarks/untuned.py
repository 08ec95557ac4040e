"""Rows on which nothing was tuned. The README's figures are these."""

from collections.abc import Callable
from functools import partial

import numpy as np
import refining
import workloads
from common import Array, synthetic
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d


def token_embeddings(model: str, tensor: str) -> Array:
    with safe_open(hf_hub_download(model, "model.safetensors"), "numpy") as file:
        return file.get_tensor(tensor)


def photo_patches() -> Array:
    photos = map(load_sample_image, ("china.jpg", "flower.jpg"))
    patches = [extract_patches_2d(photo, (16, 16), max_patches=40_000, random_state=0) for photo in photos]
    return np.concatenate(patches).reshape(80_000, -1)


def made_up(n: int, d: int, power: float, dtype: type) -> Array:
    return synthetic(n, d, power, noise=0.02, seed=d).astype(dtype)


#: name: (data, k)
STREAMS: dict[str, tuple[Callable[[], Array], int]] = {
    "Photo patches, bytes, 768": (photo_patches, 40),
    "MiniLM's tokens, float, 384": (
        partial(
            token_embeddings,
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "embeddings.word_embeddings.weight",
        ),
        32,
    ),
    "RoBERTa's tokens, float, 768": (
        partial(token_embeddings, "FacebookAI/roberta-base", "roberta.embeddings.word_embeddings.weight"),
        50,
    ),
    "Synthetic, float, 3072": (partial(made_up, 20_000, 3072, 0.5, np.float32), 48),
    "Synthetic, double, 40": (partial(made_up, 1_000_000, 40, 1.0, np.float64), 8),
    "Synthetic, double, 1000": (partial(made_up, 50_000, 1000, 1.0, np.float64), 20),
}


def run() -> None:
    workloads.start_table("Rows that were not used in tuning")
    for name, stream in STREAMS.items():
        workloads.fit_exactly(name, *stream)
    refining.start_table()
    refining.compare(made_up(5000, 20_000, 0.6, np.float32), 25)
