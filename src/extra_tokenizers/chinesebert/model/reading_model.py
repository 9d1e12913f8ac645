"""The part of a model that keeps its reading: which one it has, and how it came by it."""

from extra_tokenizers.checkpoint.hub_options import HubOptions
from extra_tokenizers.chinesebert.config import USUAL_MASK_ID
from extra_tokenizers.chinesebert.model import reading_source
from extra_tokenizers.chinesebert.model.checked_loading import CheckedLoading
from extra_tokenizers.chinesebert.model.tensor_reader import PinyinReader
from extra_tokenizers.chinesebert.reading import Origin, Reading, SavedReading
from extra_tokenizers.pinyin.id_tables import IdTables
from extra_tokenizers.utils.aliases import FilePath


class KeepsReading(CheckedLoading):
    """Sets the reading of each of its encoders, and keeps `config.mask_token_id` in step."""

    def _read_as_in(self, checkpoint: FilePath, where: HubOptions) -> None:
        """Take a checkpoint's reading. Without one the model still loads, for `pinyin_ids`."""
        try:
            found = reading_source.find(checkpoint, where, self.config.vocab_size)
        except (OSError, ValueError) as error:
            self._stop_reading(str(error).rstrip("."))
            return
        if found.tables is None:
            self._fusing_embeddings().reading = found.reading  # So that it is saved as outdated.
            self._stop_reading(f"it was resized, and {checkpoint} has no tokenizer for its new ids")
            return
        mask_id = self.config.mask_token_id
        self._use_reading(found.reading, found.tables, found.origin)
        if mask_id not in (USUAL_MASK_ID, found.saved_mask_id or USUAL_MASK_ID):
            self.config.mask_token_id = mask_id  # It came from no reading, so the user has set it.
        self._fusing_embeddings().checkpoint_reading = found.reading

    def _use_reading(self, reading: Reading, tables: IdTables, origin: Origin) -> None:
        for embeddings in self._all_fusing_embeddings():
            reader = PinyinReader(tables)
            device = embeddings.position_ids.device  # The weights may be offloaded.
            embeddings.reader = reader if device.type == "meta" else reader.to(device)
            embeddings.reading = reading
            embeddings.reading_origin = origin.value
        if self.config.mask_token_id is not None and reading["mask_token_id"] is not None:
            self.config.mask_token_id = reading["mask_token_id"]

    def _stop_reading(self, reason: str) -> None:
        """Mark the reading as outdated. `reason` is for the error that ids alone then get."""
        for embeddings in self._all_fusing_embeddings():
            embeddings.reader = None
            embeddings.reading_origin = Origin.OUTDATED.value
            embeddings.why_no_reader = reason
        reading = self._fusing_embeddings().reading
        if reading and self.config.mask_token_id == reading["mask_token_id"] is not None:
            self.config.mask_token_id = USUAL_MASK_ID  # The default, which is only a guess.

    def _reading_to_save(self) -> SavedReading | None:
        embeddings = self._fusing_embeddings()
        if embeddings.reading is None:
            return None
        return SavedReading(embeddings.reading, Origin(embeddings.reading_origin))
