"""Counting the terms of texts in any script."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher

WIDTH = 2**31 - 1
"""A term's column is its hash, so counting needs no vocabulary. Of 50,000 terms, about one pair shares a column."""
PIECE = 4

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_IN_WORDS = r"[\p{L}\p{M}\p{N}\p{So}]"
_RUNS = regex.compile(rf"(?V1)([{_IN_WORDS}&&{_UNSPACED}]+)|([{_IN_WORDS}--{_UNSPACED}]+)")


def terms(text: str) -> Iterator[str]:
    """Words without case, and their pieces of four characters, which inflections and compounds share.

    Scripts that put no space between words give their characters, singly and in pairs.

    >>> list(terms("Dogs! 小狗"))
    ['dogs', '-<dog', '-dogs', '-ogs>', '小', '狗', '小狗']
    """
    for unspaced, word in _RUNS.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            yield from _with_pieces(word)
        else:
            yield from unspaced
            yield from (unspaced[place : place + 2] for place in range(len(unspaced) - 1))


@lru_cache(maxsize=2**15)
def _with_pieces(word: str) -> tuple[str, ...]:
    marked = f"<{word}>"
    if len(marked) <= PIECE:
        return (word,)
    return word, *("-" + marked[place : place + PIECE] for place in range(len(marked) - PIECE + 1))


def count_terms(texts: list[str]) -> csr_array:
    """Texts × ``WIDTH`` counts."""
    return csr_array(FeatureHasher(WIDTH, input_type="string", alternate_sign=False).transform(map(terms, texts)))
