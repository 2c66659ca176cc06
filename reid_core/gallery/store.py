"""Transactions on one gallery, from any thread, and the model that goes with them."""

import logging
import stat
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from weakref import finalize

from reid_core.data.outputs import PRIVATE
from reid_core.errors import InputError
from reid_core.gallery import schema, summaries
from reid_core.gallery.gallery_file import PATIENCE, GalleryFile, ReadOnlyError
from reid_core.models.model import Model

log = logging.getLogger(__name__)


class Store:
    """Each transaction has a connection of its own, so there is nothing to close.

    Never start a transaction inside another: a writer waiting between the two would block both.
    """

    def __init__(self, path: Path, given: Model | None) -> None:
        self.path = path
        self._given = given
        self._loaded: tuple[object, Model] | None = None
        self._shadow: tuple[int, GalleryFile] | None = None
        self._writer, self._loader, self._shadower = (threading.Lock() for _ in range(3))

    def exists(self) -> bool:
        """Whether anything was ever committed. An interrupted first add leaves an empty file."""
        if not self.path.exists():
            return False
        with closing(GalleryFile(self.path)) as file, file.transaction():
            return bool(file.version)

    @contextmanager
    def reading(self) -> Iterator[GalleryFile]:
        """A format 1 file is migrated first or, if it cannot be written, read as it is."""
        with closing(GalleryFile(self.path)) as file:
            with file.transaction():
                if file.version != 1:
                    yield self._checked(file)
                    return
            if not self._shadow:
                with suppress(ReadOnlyError):
                    self._migrate(file)
            with file.transaction():
                if file.version != 1:
                    yield self._checked(file)
                    return
        with self._shadowed() as file:
            yield self._checked(file)

    @contextmanager
    def writing(self, create: bool = False, patience: float | None = None) -> Iterator[GalleryFile]:
        """All or nothing. Readers go on until it commits.

        With `patience`, it raises OSError rather than wait more than that many seconds.
        """
        with (
            nullcontext() if patience else self._writer,  # Threads queue without a time limit.
            closing(GalleryFile(self.path, create, patience or PATIENCE)) as file,
        ):
            self._migrate(file)
            with file.transaction(write=True):
                if create and self._given and not file.version:
                    file.create(self._given.content, self._given.id)
                yield self._checked(file)

    def rewrite(self) -> None:
        with self._writer, closing(GalleryFile(self.path)) as file:
            file.rewrite()

    def model(self) -> Model:
        """The gallery's model or, before the first add, the one that was given."""
        if self.exists():
            with self.reading() as file:
                return self.model_in(file)
        if not self._given:
            raise self._missing()
        return self._given

    def model_in(self, file: GalleryFile) -> Model:
        """The model as of this transaction. Refits and erasures change it."""
        edition = file.fact("model"), file.fact("edition")
        with self._loader:
            if not self._loaded or self._loaded[0] != edition:
                content, model = file.model(), self._given
                if not model or model.content != content:
                    name, channels = f"The model in {self.path}", model.channels if model else None
                    model = Model(content, name, channels)
                self._loaded = edition, model
            return self._loaded[1]

    def last_model(self) -> Model:
        """`model` without a look at the file, for a caller who checks it later."""
        return self._loaded[1] if self._loaded else self.model()

    def _checked(self, file: GalleryFile) -> GalleryFile:
        if not file.version:
            raise self._missing()
        if self._given and self._given.id not in file.models():
            raise InputError(
                f"{self.path} was made with another model, and embeddings from two models "
                "cannot be compared. Leave out --model to use its own, or start a new gallery."
            )
        return file

    def _missing(self) -> InputError:
        return InputError(
            f"There is no gallery at {self.path}. `reid gallery add` makes one, given --model."
        )

    def _migrate(self, file: GalleryFile) -> None:
        with file.transaction():
            if file.version != 1:
                return
        with file.transaction(write=True):
            if file.version != 1:  # Somebody else was quicker.
                return
            schema.migrate(file.database, self.path.stat().st_mtime)
            summaries.refresh(file, file.column("SELECT id FROM tracks"))
            file.renew("stamp")
            file.renew("epoch")
        log.warning("%s now has format 2, which older releases cannot read.", self.path)
        if stat.S_IMODE(self.path.stat().st_mode) & ~PRIVATE:
            with suppress(PermissionError):  # Its owner shared it with us, and so decides.
                self.path.chmod(PRIVATE)
                log.warning("It holds personal data, so only its owner can now read it.")

    @contextmanager
    def _shadowed(self) -> Iterator[GalleryFile]:
        """A format 1 file that cannot be written. Its readers take turns on one connection."""
        with self._shadower:
            if self._shadow:
                changes, file = self._shadow
                with file.transaction():
                    if file.one("PRAGMA data_version") == changes:
                        yield file
                        return
                file.close()
            self._shadow, file = None, GalleryFile(self.path)
            finalize(self, file.close)
            file.run("PRAGMA temp_store = MEMORY")
            with file.transaction():
                if file.version == 1:
                    schema.shadow(file.database)
                    summaries.refresh(file, file.column("SELECT id FROM tracks"), means=False)
                    file.renew("stamp")
                    file.renew("epoch")
                    file.run("COMMIT")  # The caller's error must not take these tables back.
                    file.run("BEGIN")
                self._shadow = file.one("PRAGMA data_version"), file
                yield file
