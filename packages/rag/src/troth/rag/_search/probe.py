"""Finds out whether an embedder reads more than English, by trying it."""

import numpy as np

from troth.core.models import Embedder
from troth.rag._vectors import unit_vectors

# The same five sentences in English, Vietnamese, Chinese and Russian. They share no name or digit.
_SENTENCES = (
    ("The cat is sleeping.", "Con mèo đang ngủ.", "猫在睡觉。", "Кошка спит."),
    ("It will rain tomorrow.", "Ngày mai trời sẽ mưa.", "明天会下雨。", "Завтра будет дождь."),
    ("The train is late.", "Tàu hỏa đến muộn.", "火车晚点了。", "Поезд опаздывает."),
    ("I need a doctor.", "Tôi cần bác sĩ.", "我需要医生。", "Мне нужен врач."),
    ("Bread is expensive.", "Bánh mì rất đắt.", "面包很贵。", "Хлеб дорогой."),
)
_LEAST_MATCHED = 0.7  # Chance is 0.2.


async def reads_other_languages(embedder: Embedder) -> bool:
    """Whether most translations lie nearest to their own English sentence."""
    texts = [text for versions in _SENTENCES for text in versions]
    found = await embedder.priced_vectors(texts, "document")
    vectors = unit_vectors(embedder, found, len(texts)).reshape(
        len(_SENTENCES), len(_SENTENCES[0]), -1
    )
    nearest = (vectors[:, 1:] @ vectors[:, 0].T).argmax(axis=2)
    return bool((nearest == np.arange(len(_SENTENCES))[:, None]).mean() >= _LEAST_MATCHED)
