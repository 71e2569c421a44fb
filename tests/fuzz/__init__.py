"""The parsers that we wrote. DBMIG_TEST_FUZZ multiplies the number of examples."""

import os

from hypothesis import settings
from hypothesis import strategies as st


def examples(count):
    return settings(max_examples=count * int(os.environ.get("DBMIG_TEST_FUZZ", 1)))


def soup(*words):
    """Text that is mostly made of a grammar's own words, so that it gets past the first check."""
    word = st.sampled_from(words)
    return st.lists(st.one_of(word, word, word, st.text(max_size=2)), max_size=9).map("".join)
