"""Which of the model's classes a data set's class is."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from inferry._error import Error
from inferry._eval_files import fault, numbered_lines, read_text

type Ids = frozenset[int]

IGNORED: Ids = frozenset({-1})
WORDNET_ID = re.compile(r"n\d{8}\b", re.IGNORECASE)
# Pascal VOC and Darknet have these words for four of COCO's classes.
_SYNONYMS = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}


def key_of(name: str) -> str:
    """The same for "Dining table", "dining_table" and "diningtable"."""
    key = re.sub(r"[\s_\-'\u2019]", "", unicodedata.normalize("NFKC", name).casefold())
    return _SYNONYMS.get(key, key)


def id_of(word: str) -> int | None:
    """Spreadsheets may write 3 as 3.0, and NumPy as 3.000e+00."""
    is_number = re.fullmatch(r"\d{1,9}(\.\d*)?([eE]\+0\d)?", word.strip())
    return int(float(word)) if is_number and float(word).is_integer() else None


def read_names(file: Path) -> dict[int, str]:
    """From a line for each class, counted from 0."""
    lines = read_text(file).strip().split("\n")
    if blank := next((number for number, line in enumerate(lines, 1) if not line.strip()), None):
        raise fault(file, blank, "it is empty, so the ids of the names after it are unclear")
    return {class_id: line.strip() for class_id, line in enumerate(lines)}


def read_class_map(items: Sequence[str]) -> dict[str, str]:
    """From items that are each FROM=TO, or a file of such lines."""
    pairs: dict[str, str] = {}
    for item in items:
        for number, line in [(None, item)] if "=" in item else numbered_lines(Path(item)):
            source, _, target = (word.strip() for word in line.partition("="))
            if not source or not target:
                raise fault(Path(item), number, "expected FROM=TO, such as 1=person")
            pairs[source] = target
    return pairs


class Classes:
    """Matches by the user's map, or else by name, or else by id. No match is an empty set."""

    def __init__(
        self, labels: Sequence[str], count: int | None, class_map: Mapping[str | int, str | int]
    ) -> None:
        self.count = count
        # transformers calls the classes of a model without names LABEL_0 and so on.
        is_named = not all(re.fullmatch(r"LABEL_\d+", label) for label in labels)
        self.labels = labels if is_named else []
        self._whole: dict[str, set[int]] = {}
        self._parts: dict[str, set[int]] = {}
        for class_id, label in enumerate(labels):
            self._whole.setdefault(key_of(label), set()).add(class_id)
            # As in "n01440764 tench, Tinca tinca".
            for part in WORDNET_ID.sub(r"\g<0>,", label).split(","):
                self._parts.setdefault(key_of(part), set()).add(class_id)
        self._mapped = {
            self._map_key(str(source)): self._target(str(target))
            for source, target in class_map.items()
        }

    def label(self, class_id: int) -> str:
        return (self.labels[class_id] if class_id < len(self.labels) else "") or str(class_id)

    def named(self, name: str) -> Ids:
        """Several classes may share a name, as ImageNet's bird and machine share "crane"."""
        keys = [key_of(name), key_of(name.partition(",")[0])]
        found = (table.get(key) for key in keys if key for table in (self._whole, self._parts))
        return frozenset(next(filter(None, found), ()))

    def numbered(self, class_id: int | None) -> Ids:
        is_known = class_id is not None and 0 <= class_id < (self.count or class_id + 1)
        return frozenset([class_id] if class_id is not None and is_known else [])

    def mapped(self, *words: str | int | None) -> Ids:
        keys = (self._map_key(str(word)) for word in words if word is not None)
        return next((self._mapped[key] for key in keys if key in self._mapped), frozenset())

    def of_word(self, word: str) -> Ids:
        """For a label or an id."""
        return self.mapped(word, "*") or self.named(word) or self.numbered(id_of(word))

    def of_category(self, class_id: int, name: str | None) -> Ids:
        """Where both sides have names, the ids do not count."""
        return self.mapped(name, class_id, "*") or (
            self.named(name) if name and self.labels else self.numbered(class_id)
        )

    def unknown(self, word: str) -> str:
        if id_of(word) is not None:
            return f"the model has no class {word}, only 0 to {(self.count or 1) - 1}"
        if not self.labels:
            return f"the model has no labels, so {word!r} must be an id"
        near = difflib.get_close_matches(word, self.labels, 1)
        return f"the model has no class {word!r}" + (f" (but {near[0]!r})" if near else "")

    @staticmethod
    def _map_key(word: str) -> str:
        return key_of(word) if id_of(word) is None else str(id_of(word))

    def _target(self, word: str) -> Ids:
        if ids := self.named(word) or self.numbered(id_of(word)):
            return ids
        if key_of(word) == "ignore":
            return IGNORED
        raise Error(f"the class map: {self.unknown(word)}")
