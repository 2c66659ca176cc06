"""One spelling for each name of a person, a camera or a track."""

import re
import unicodedata

_CLASSES = """person persons people pedestrian pedestrians human humans bicycle bike car truck bus
    motorcycle motorbike vehicle dog cat backpack handbag suitcase"""
CLASSES = frozenset(_CLASSES.split())
"""What detectors call the things that they find. None is anybody's name."""
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")


def canonical(name: str) -> str:
    """The same in any Unicode form. 7.0, as pandas writes a whole number, is 7; 007 is not."""
    name = unicodedata.normalize("NFC", name.strip())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(name)) else name
