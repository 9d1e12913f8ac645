"""Saving a model's resized or redrawn tables with its PEFT adapter. This module needs PEFT.

PEFT saves BERT's token table if its size differs from that in the base's `config.json`. It cannot
open a marked name to see that, and it knows nothing of glyphs. But it asks each
`AuxiliaryTrainingWrapper` in the model for tensors to save. `AdapterTables` is one that wraps
nothing and trains nothing: it only carries the tables to the adapter's file and back.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from peft.utils import AuxiliaryTrainingWrapper
from torch import Tensor, nn


class AdapterTables(AuxiliaryTrainingWrapper):  # type: ignore[misc]
    """`give` returns the tables to save, by name. `take` gets the tables that were loaded."""

    def __init__(
        self,
        adapter_name: str,
        give: Callable[[], dict[str, Tensor]],
        take: Callable[[Mapping[str, Tensor]], None],
    ) -> None:
        super().__init__(nn.Identity(), adapter_name)
        self._give = give
        self._take = take

    def adapter_state_dict(self, *arguments: object) -> dict[str, Tensor]:
        # Copies, since safetensors refuses a tensor that PEFT has saved under its own name too.
        return {name: table.detach().clone() for name, table in self._give().items()}

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        """Take the tables that PEFT loads."""
        names = [name for name in self._give() if prefix + name in state_dict]
        self._take({name: state_dict[prefix + name] for name in names})

    @contextmanager
    def room_for_tables(self) -> Iterator[dict[str, Tensor]]:
        """Have a buffer for each table, since transformers' `load_adapter` only replaces tensors.

        After the block, the dict that it gives holds the tables that were loaded.
        """
        placeholders = {name: table.detach() for name, table in self._give().items()}
        for name, placeholder in placeholders.items():
            self.register_buffer(name, placeholder)
        loaded: dict[str, Tensor] = {}
        try:
            yield loaded
        finally:
            for name, placeholder in placeholders.items():
                if getattr(self, name) is not placeholder:
                    loaded[name] = getattr(self, name)
                delattr(self, name)

    # The rest of PEFT's interface, for a wrapper that belongs to no one adapter.

    def init_modules(self, *arguments: object, **options: object) -> None:
        pass

    def delete_adapter(self, *arguments: object, **options: object) -> None:
        pass

    def check_set_adapter(self, adapter_name: str | list[str]) -> None:
        self._active_adapter = adapter_name  # Only for `get_model_status` to report.

    def set_adapter(self, *arguments: object, **options: object) -> None:
        pass

    def _get_available_adapters(self) -> set[str]:
        return set()

    def adapter_state_dict_load_map(self, *arguments: object) -> dict[str, str]:
        return {}

    def unload_and_optionally_merge_module(
        self, *arguments: object, **options: object
    ) -> nn.Module:
        return nn.Identity()
