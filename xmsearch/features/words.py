"""Counting the terms of texts in any script."""

import unicodedata
from collections.abc import Iterator

import regex
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher

WIDTH = 2**31 - 1
"""A term's column is its hash, so counting needs no vocabulary. Of 50,000 terms, about one pair shares a column."""

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_IN_WORDS = r"[\p{L}\p{M}\p{N}\p{So}]"
_RUNS = regex.compile(rf"(?V1)([{_IN_WORDS}&&{_UNSPACED}]+)|([{_IN_WORDS}--{_UNSPACED}]+)")


def terms(text: str) -> Iterator[str]:
    """Words without case. Scripts that put no space between words give their characters, singly and in pairs."""
    for unspaced, word in _RUNS.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            yield word
        yield from unspaced
        yield from (unspaced[place : place + 2] for place in range(len(unspaced) - 1))


def count_terms(texts: list[str]) -> csr_array:
    """Texts × ``WIDTH`` counts."""
    return csr_array(FeatureHasher(WIDTH, input_type="string", alternate_sign=False).transform(map(terms, texts)))
