"""A model as an ONNX graph with BERT's inputs and outputs."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from extra_tokenizers.export.folding import folded
from extra_tokenizers.export.sources import MASKED_LM, MULTIPLE_CHOICE, Head
from extra_tokenizers.runtime.exported import INPUTS, WANTED

_OPSET = 18
_STATES = "encoder_states"
_CHOOSING = f"""
choosing (float[B, L, H] {_STATES}, int64[B, L] attention_mask) => (float[?, ?, H] chosen_states) {{
    choosing_wanted = Constant <value = int64 {{{WANTED}}}> ()
    choosing_is_wanted = Equal(attention_mask, choosing_wanted)
    choosing_highest = ReduceMax <keepdims = 0> (attention_mask)
    choosing_is_sparse = Equal(choosing_highest, choosing_wanted)
    choosing_is_dense = Not(choosing_is_sparse)
    choosing_is_kept = Or(choosing_is_wanted, choosing_is_dense)
    choosing_rest = Constant <value = int64[1] {{-1}}> ()
    choosing_is_kept_flat = Reshape(choosing_is_kept, choosing_rest)
    choosing_flat = Flatten <axis = 2> ({_STATES})
    choosing_kept = Compress <axis = 0> (choosing_flat, choosing_is_kept_flat)
    choosing_one = Constant <value = int64[1] {{1}}> ()
    choosing_batch = Shape <end = 1> ({_STATES})
    choosing_rows = Where(choosing_is_sparse, choosing_one, choosing_batch)
    choosing_width = Shape <start = 2> ({_STATES})
    choosing_shape = Concat <axis = 0> (choosing_rows, choosing_rest, choosing_width)
    chosen_states = Reshape(choosing_kept, choosing_shape)
}}
"""
"""All the states as they are, or as one row those whose mask has the value `WANTED`."""


class _Served(nn.Module):
    """Three inputs, and the head's outputs as a tuple."""

    def __init__(self, model: Any, head: Head) -> None:
        super().__init__()
        self.model = model
        self._head = head

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Any:
        mask = (attention_mask != 0).long()
        inputs = {"input_ids": input_ids, "attention_mask": mask, "token_type_ids": token_type_ids}
        if self._head == MASKED_LM:
            states = self.model.bert(**inputs, return_dict=True).last_hidden_state
            return self.model.cls(states), states
        outputs = self.model(**inputs, return_dict=True)
        return tuple(outputs[name] for name in self._head.outputs)


def write(model: Any, head: Head, path: Path) -> None:
    """Write one file, which takes any batch size and length."""
    axes = ["batch_size", "sequence_length"]
    shape = [2, 5]  # torch would take a size of 1 to be fixed.
    if head == MULTIPLE_CHOICE:
        axes.insert(1, "num_choices")
        shape.insert(1, 3)
    example = tuple(torch.full(shape, value) for value in (0, 1, 0))
    with folded(model), quietly(), torch.no_grad():
        program = torch.onnx.export(
            _Served(model, head).eval(),
            example,
            input_names=INPUTS,
            output_names=[*head.outputs, _STATES] if head == MASKED_LM else head.outputs,
            dynamic_shapes=[dict(enumerate(axes))] * len(INPUTS),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    proto = program.model_proto
    if head == MASKED_LM:
        _let_mask_choose_tokens(proto.graph)
    _drop_notes(proto)
    onnx.save(proto, path)


def _let_mask_choose_tokens(graph: onnx.GraphProto) -> None:
    """Put `_CHOOSING` between the encoder and the head. A fourth input would not be BERT's."""
    del graph.output[1]
    nodes = list(graph.node)
    readers = [node for node in nodes if _STATES in node.input]
    for node in readers:
        node.input[:] = ["chosen_states" if name == _STATES else name for name in node.input]
    cut = nodes.index(readers[0])
    for offset, node in enumerate(onnx.parser.parse_graph(_CHOOSING).node):
        graph.node.insert(cut + offset, node)
    # The head's shapes were inferred to be the batch's. A runtime would plan its memory by them.
    stale = {name for node in nodes[cut:] for name in node.output}
    for index in reversed(range(len(graph.value_info))):
        if graph.value_info[index].name in stale:
            del graph.value_info[index]


def _drop_notes(proto: onnx.ModelProto) -> None:
    """torch notes each node's stack trace, with the paths of this machine's files."""
    graph = proto.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter remarks on its own insides, which a user can do nothing about."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
