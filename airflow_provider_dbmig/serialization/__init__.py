"""Stored formats: records with pinned keys and a version, and digests over named values."""

from . import formats as formats  # pins the model's keys before any record is encoded
