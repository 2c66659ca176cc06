"""Which rows train, which ask and which are searched."""

from reid_core.data.dataset import Split
from reid_core.data.tables import Row, Table

_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("query", "probe"), "query"),
    **dict.fromkeys(("gallery", "database"), "gallery"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("validation", "val", "valid"), "validation"),
}
_TRUE, _FALSE = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0", "")


class Splits:
    """A test row is both a query and in the gallery, unless flags or other rows say which.

    Validation rows stand in for test rows if there are none, and are otherwise in no trial.
    """

    def __init__(self, table: Table) -> None:
        self._named = table.has("split")
        self._flags = set(filter(table.has, ("isquery", "isgallery")))
        self.given = self._named or bool(self._flags)
        self._used = {_WORDS.get(row.get("split", "").lower()) for row in table.rows.values()}

    def roles(self, row: Row) -> tuple[Split, ...]:
        if not self.given:
            return ()
        if self._named and not row["split"]:
            raise ValueError("the split is empty")
        match _WORDS.get(row["split"].lower()) if self._named else "test":
            case None:
                choices = "train, query, gallery, test or validation"
                raise ValueError(f"the split '{row['split']}' is not {choices}")
            case "train":
                return ("train",)
            case "query":
                return ("query",)
            case "gallery":
                return ("gallery",)
            case "validation" if self._used & {"test", "query"}:
                return ()
        asks, is_searched = self._flag(row, "isquery"), self._flag(row, "isgallery")
        if not self._flags:
            asks, is_searched = "query" not in self._used, "gallery" not in self._used
        if asks is None:
            asks = not is_searched
        if is_searched is None:
            is_searched = not asks
        roles: dict[Split, bool] = {"query": asks, "gallery": is_searched}
        return tuple(role for role, holds in roles.items() if holds)

    def _flag(self, row: Row, name: str) -> bool | None:
        if name not in self._flags:
            return None
        if row[name].lower() not in (*_TRUE, *_FALSE):
            raise ValueError(f"the flag '{row[name]}' is neither true nor false")
        return row[name].lower() in _TRUE
