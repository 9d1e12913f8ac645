"""A model as an ONNX graph with BERT's inputs and outputs."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from extra_tokenizers.chinesebert.tasks import MASKED_LM, MULTIPLE_CHOICE
from extra_tokenizers.export.folding import folded
from extra_tokenizers.export.sentence_modules import EMBEDDING, SentenceHead
from extra_tokenizers.export.sources import Source
from extra_tokenizers.runtime.exported import INPUTS, WANTED

_OPSET = 18
_IR_VERSION = 8
"""The file format's version that goes with this opset. ONNX Runtime 1.17 refuses torch's 10."""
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
"""Passes on the states of the tokens whose mask is `WANTED`, as one row. If none is, passes all."""


class _Served(nn.Module):
    """Takes BERT's three inputs, and returns the source's outputs as a tuple."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.model = source.model
        self.sentence_head = SentenceHead(source.embedder) if source.embedder else None
        self._task = source.task
        self._outputs = source.outputs
        self._has_token_types = source.has_token_types

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor
    ) -> tuple[Tensor, ...]:
        mask = (attention_mask != 0).long()
        if not self._has_token_types:  # tokenizer.json still marks a pair's second text with 1.
            token_type_ids = token_type_ids.clamp(max=0)
        inputs = {"input_ids": input_ids, "attention_mask": mask, "token_type_ids": token_type_ids}
        if self._task == MASKED_LM:
            states = self.model.base_model(**inputs, return_dict=True).last_hidden_state
            return self.model.get_submodule("cls")(states), states
        outputs = dict(self.model(**inputs, return_dict=True))
        if self.sentence_head:
            outputs[EMBEDDING] = self.sentence_head(outputs["last_hidden_state"], mask)
        return tuple(outputs[name] for name in self._outputs)


def write(source: Source, path: Path) -> None:
    """Write the model as one file, which takes any batch size and length."""
    axes = ["batch_size", "sequence_length"]
    shape = [2, 5]  # torch would take a size of 1 to be fixed.
    if source.task == MULTIPLE_CHOICE:
        axes.insert(1, "num_choices")
        shape.insert(1, 3)
    example = tuple(torch.full(shape, value) for value in (0, 1, 0))
    output_names = [*source.outputs, _STATES] if source.task == MASKED_LM else source.outputs
    with folded(source.model), _quietly(), torch.no_grad():
        program = torch.onnx.export(
            _Served(source).eval(),
            example,
            input_names=INPUTS,
            output_names=output_names,
            dynamic_shapes=[dict(enumerate(axes))] * len(INPUTS),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    proto = program.model_proto
    proto.ir_version = _IR_VERSION
    _reorder_gelu(proto.graph)
    if source.task == MASKED_LM:
        _let_mask_choose_tokens(proto.graph)
    _drop_notes(proto)
    onnx.save(proto, path)


def _reorder_gelu(graph: onnx.GraphProto) -> None:
    """Turn `x * (0.5 * (1 + erf))` into `(x * (1 + erf)) * 0.5`.

    torch writes the first form. ONNX Runtime computes only the second in a single pass.
    """
    reader_of = {name: node for node in graph.node for name in node.input}
    for erf in [node for node in graph.node if node.op_type == "Erf"]:
        plus_one = reader_of[erf.output[0]]
        inner = reader_of[plus_one.output[0]]
        outer = reader_of[inner.output[0]]
        if inner.input[1] == plus_one.output[0] and outer.input[1] == inner.output[0]:
            half = inner.input[0]
            inner.input[0] = outer.input[0]
            outer.input[:] = [inner.output[0], half]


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
    """Remove the stack traces that torch notes. They hold local paths, and need IR version 10."""
    graph = proto.graph
    values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
    for part in (graph, *graph.node, *values):
        del part.metadata_props[:]


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the exporter's warnings about its own insides, which a user can do nothing about."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
