"""The part of a model that lets a PEFT adapter reload as it was trained."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from extra_tokenizers import compat
from extra_tokenizers.checkpoint import record
from extra_tokenizers.checkpoint.contents import SETTINGS
from extra_tokenizers.checkpoint.files import read_json
from extra_tokenizers.checkpoint.hub_options import HubOptions, hub_options
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.chinesebert.model import adapter_names, reading_source
from extra_tokenizers.chinesebert.model.adapter_names import UNKNOWN, Changes
from extra_tokenizers.chinesebert.model.reading_model import KeepsReading
from extra_tokenizers.chinesebert.reading import Origin
from extra_tokenizers.utils.aliases import FilePath, Options

if TYPE_CHECKING:
    from peft import PeftConfig

    from extra_tokenizers.chinesebert.model.adapter_tables import AdapterTables

_ADAPTER_CONFIG = "adapter_config.json"


class TakesAdapters(KeepsReading):
    """Keeps its `name_or_path` true to its changes, and makes the changes that an adapter names."""

    # From the model to its adapters

    def _changes(self) -> Changes:
        """Work out how the model differs from its checkpoint."""
        embeddings = self._fusing_embeddings()
        reading = {}
        if embeddings.checkpoint_reading and embeddings.reading:
            reading = adapter_names.reading_changes(
                embeddings.checkpoint_reading, embeddings.reading
            )
            if embeddings.reader is None:
                reading = UNKNOWN
        rows = self.config.vocab_size if embeddings.was_resized else None
        return Changes(reading, rows, embeddings.has_drawn_glyphs)

    def _note_changes(self) -> None:
        """Put the model's changes in its name, and in that of its adapters' base."""
        changes = self._changes()
        was_only_resized = self._fusing_embeddings().reader is None and not changes.glyphs
        is_as_loaded = changes == Changes()
        # After a mere resize the name stays plain, and PEFT saves the token table as for BERT.
        may_stay_plain = is_as_loaded or was_only_resized
        name = str(self.name_or_path)
        if not name or (may_stay_plain and not adapter_names.is_marked(name)):
            return
        checkpoint, _ = adapter_names.parse(name)
        self.name_or_path = adapter_names.marked(checkpoint, changes)
        for adapter in self._adapters().values():
            adapter.base_model_name_or_path = self.name_or_path
        if self._adapters():
            self._add_table_carrier()

    def _adapters(self) -> Mapping[str, "PeftConfig"]:
        return getattr(self, "peft_config", {})

    def _named_changes(self) -> Changes:
        _, changes = adapter_names.parse(self.name_or_path)
        return changes

    def _add_table_carrier(self) -> "AdapterTables | None":
        """If adapters must hold tables of this model, add the module that PEFT gets them from."""
        if not self._named_changes().changes_tables:
            return None
        from extra_tokenizers.chinesebert.model.adapter_tables import AdapterTables

        embeddings = self._fusing_embeddings()
        carrier = getattr(embeddings, "adapter_tables", None)
        if not isinstance(carrier, AdapterTables):
            adapter_name = next(iter(self._adapters()), "default")
            carrier = AdapterTables(adapter_name, self._changed_tables, self._take_tables)
            embeddings.adapter_tables = carrier
        return carrier

    def _note_prefix_tuning(self, *caches: object) -> None:
        """Prefix tuning sets no `peft_config`. It shows only as an encoder's cache."""
        if any(cache is not None for cache in caches) and not self.config.is_decoder:
            self._add_table_carrier()

    def _changed_tables(self) -> dict[str, Tensor]:
        """Find the weights that differ from the checkpoint's, under their names in an adapter."""
        embeddings = self._fusing_embeddings()
        # If PEFT has wrapped a layer, the layer's own weights still come first.
        tables: dict[str, Tensor] = {}
        if embeddings.was_resized:
            tables["tokens"] = next(embeddings.word_embeddings.parameters())
            decoder = self.get_output_embeddings()  # type: ignore[no-untyped-call]
            for name, weight in decoder.named_parameters() if decoder is not None else ():
                if weight is not tables["tokens"] and name.endswith(("weight", "bias")):
                    tables.setdefault(f"decoder_{name.rpartition('.')[-1]}", weight)
        if embeddings.has_drawn_glyphs:
            tables["glyphs"] = next(embeddings.glyph_embeddings.parameters())
        return tables

    # From an adapter to the model

    def _make_changes(self, changes: Changes) -> None:
        """Become the model that a marked name describes. Its tables come with the adapter."""
        if changes in (Changes(), self._named_changes()):
            return
        embeddings = self._fusing_embeddings()
        if not adapter_names.is_marked(self.name_or_path):
            self.name_or_path = adapter_names.marked(str(self.name_or_path))
        if changes.rows not in (None, self.config.vocab_size):
            if not isinstance(embeddings.word_embeddings, nn.Embedding):  # PEFT has wrapped it.
                raise ValueError(
                    f"This adapter trains a token table of {changes.rows:,} rows. Load it with "
                    "AutoPeftModel, or resize the base before you pass it to PeftModel."
                )
            self.resize_token_embeddings(changes.rows, mean_resizing=False)
        embeddings.was_resized |= changes.rows is not None
        embeddings.has_drawn_glyphs |= changes.glyphs
        embeddings.lacks_adapter_tables = changes.changes_tables
        base = embeddings.checkpoint_reading
        if changes.reading == UNKNOWN or (changes.reading and base is None):
            if embeddings.reading_origin != Origin.CHOSEN or embeddings.reading == base:
                self._stop_reading("its adapter was trained with another tokenizer than its base's")
        elif base and (changes.reading or embeddings.reader is None):
            reading = adapter_names.with_changes(base, changes.reading)
            tables = reading_source.tables_for(reading, "The adapter")
            self._use_reading(reading, tables, Origin.CHOSEN)
        self._note_changes()
        self._add_table_carrier()

    def _check_fits_other_adapters(self, base_name: str | None) -> None:
        """Refuse a further adapter that needs another model than the earlier ones do."""
        _, changes = adapter_names.parse(base_name)
        # The adapters of 0.6.0 do not name their rows. A table of another size fails by itself.
        if replace(changes, rows=None) != replace(self._named_changes(), rows=None):
            raise ValueError(
                f"This adapter was trained on {base_name}, but the model's other adapters on "
                f"{self.name_or_path}. A model reads pinyin in one way and has one set of glyphs, "
                "so load each of these adapters into a model of its own."
            )

    @torch.no_grad()
    def _take_tables(self, loaded: Mapping[str, Tensor]) -> None:
        tables = self._changed_tables()
        for name, table in loaded.items():
            table = table.to(tables[name])
            if table.shape != tables[name].shape:
                raise ValueError(
                    f"The adapter's table of {name} has {len(table):,} rows, but the model's has "
                    f"{len(tables[name]):,}. Load the adapter by its name alone."
                )
            if len(self._adapters()) > 1 and not table.equal(tables[name]):
                raise ValueError(
                    f"This adapter has another table of {name} than the model's other adapters. "
                    "Load each of them into a model of its own."
                )
            tables[name].copy_(table)
        if loaded:
            self._fusing_embeddings().lacks_adapter_tables = False

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "peft_config":  # PEFT is putting an adapter on this model.
            if len(value) == 1:  # A later one may not change the model.
                (adapter,) = value.values()
                self._make_changes(adapter_names.parse(adapter.base_model_name_or_path)[1])
            self._note_changes()

    def _load_from_state_dict(self, *args: Any) -> None:
        """PEFT's own `load_adapter` tells the model nothing, but it does come through here."""
        adapters = self._adapters().values()
        for adapter in adapters if len(adapters) > 1 else ():
            if adapter.base_model_name_or_path:
                self._check_fits_other_adapters(adapter.base_model_name_or_path)
        super()._load_from_state_dict(*args)

    def load_adapter(
        self,
        peft_model_id: str | None = None,
        adapter_name: str | None = None,
        peft_config: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Load an adapter as transformers does, with the reading and the tables that it needs."""
        self._finish_loading()
        where = _where_adapter_is(kwargs)
        base_name = getattr(peft_config, "base_model_name_or_path", None)
        if peft_config is None and peft_model_id is not None:
            base_name = base_of_adapter(peft_model_id, where)
        if not self._adapters():
            self._make_changes(adapter_names.parse(base_name)[1])
        elif base_name:
            self._check_fits_other_adapters(base_name)

        with self._receiving_tables():
            result = super().load_adapter(peft_model_id, adapter_name, peft_config, *args, **kwargs)
        if peft_model_id is not None:
            self._warn_if_adapters_tokenizer_disagrees(peft_model_id, where)
        return result

    @contextmanager
    def _receiving_tables(self) -> Iterator[None]:
        """Take the tables of the adapter that is loaded within, or else remove that adapter."""
        carrier = self._add_table_carrier()
        if carrier is None:
            yield
            return
        earlier = set(self._adapters())
        active = self.active_adapters() if earlier else []
        with carrier.room_for_tables() as loaded:
            yield
        try:
            self._take_tables(loaded)
        except ValueError:
            if active:
                self.set_adapter(active)
            self.delete_adapter(list(self._adapters().keys() - earlier))
            raise

    def _warn_if_adapters_tokenizer_disagrees(self, adapter: FilePath, where: HubOptions) -> None:
        """PEFT's loaders never show the model the adapter's folder, so no file there can decide."""
        embeddings = self._fusing_embeddings()
        path = Checkpoint.open(adapter, where).look_up(SETTINGS).path
        settings = read_json(path) if path else {}
        if embeddings.reader and embeddings.reading and record.is_own(settings):
            reading_source.warn_if_tokenizer_disagrees(embeddings.reading, adapter, where)


def base_of_adapter(name: FilePath, where: HubOptions) -> str | None:
    """Return the name of the base model that an adapter records, or None if it is no adapter."""
    try:
        path = Checkpoint.open(name, where).find(_ADAPTER_CONFIG)
    except OSError:
        return None  # transformers then reports what is wrong with the name.
    return read_json(path).get("base_model_name_or_path") if path else None


def _where_adapter_is(options: Options) -> HubOptions:
    """Collect the Hub's options from the places where `load_adapter` takes them."""
    from_pretrained = getattr(options.get("load_config"), "download_kwargs", None)
    where: dict[str, object] = {}
    for source in (
        from_pretrained,
        options.get("download_kwargs"),
        options.get(compat.ADAPTER_OPTIONS),
    ):
        where |= source or {}
    if options.get("local_files_only"):
        where["local_files_only"] = True
    return hub_options(where)
