"""A language of text as a file for HuggingFace's `tokenizers`: byte-level BPE over whole texts.

The first merges build each character of the alphabet from its UTF-8 bytes. The expressions follow
in order of creation, which is the order in which a parse joins them.
"""

from typing import Any

from ruleweave.errors import InputError
from ruleweave.grids.contracts import Language
from ruleweave_plugins.tasks.patterns.parse import halves_of

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_SYMBOLS = {byte: chr(byte) for byte in _PRINTABLE} | {
    byte: chr(256 + index) for index, byte in enumerate(_OTHERS)
}
"""The character that stands for each byte in a byte-level vocabulary."""
_BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": False,
    "use_regex": False,
}


def as_tokenizer(language: Language) -> dict[str, Any]:
    """The content of a tokenizer.json. Refuses tokens that are not runs of characters."""
    if (halves := halves_of(language)) is None:
        raise InputError(
            "a tokenizer joins two neighbouring tokens at a time; "
            "learn with the default relations and reductions"
        )
    words = [_in_symbols(letter.name) for letter in language.inputs]
    merges = [(word[:end], word[end]) for word in words for end in range(1, len(word))]
    for first, second in halves:
        merges.append((words[first], words[second]))
        words.append(words[first] + words[second])
    merges = list(dict.fromkeys(merges))
    tokens = [_SYMBOLS[byte] for byte in range(256)] + [first + second for first, second in merges]
    vocabulary = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": _BYTE_LEVEL,
        "decoder": _BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }


def _in_symbols(character: str) -> str:
    return "".join(_SYMBOLS[byte] for byte in character.encode(errors="surrogatepass"))
