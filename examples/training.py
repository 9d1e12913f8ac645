"""What the training examples share: their options, the model's set-up, and the Trainer."""

import argparse
import csv

import torch
from datasets import load_dataset
from transformers import Trainer, TrainingArguments, set_seed

from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer

SMALL = {
    "hidden_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 256,
}


def make_parser(description, max_length=128):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checkpoint", help="such as ShannonAI/ChineseBERT-base")
    parser.add_argument("train_file")
    parser.add_argument("dev_file")
    parser.add_argument(
        "--from-scratch",
        action="store_true",
        help="train a small new model, which two CPU cores can; only the vocabulary is loaded",
    )
    parser.add_argument("--output", default="runs/latest")
    parser.add_argument("--epochs", type=float, default=2)
    parser.add_argument("--max-steps", type=int, default=-1)
    parser.add_argument("--max-length", type=int, default=max_length)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument(
        "--resume", action="store_true", help="go on from --output's last checkpoint"
    )
    return parser


def load_tokenizer(arguments):
    return ChineseBertTokenizer.from_pretrained(arguments.checkpoint, do_lower_case=True)


def load_tsv(arguments, names=None):
    """Both files. Without `names`, their first line names the columns."""
    files = {"train": arguments.train_file, "dev": arguments.dev_file}
    options = {"delimiter": "\t", "quoting": csv.QUOTE_NONE, "keep_default_na": False}
    return load_dataset("csv", data_files=files, column_names=names, **options)


def load_model(auto_class, arguments, tokenizer, **settings):
    set_seed(0)
    if not arguments.from_scratch:
        config = ChineseBertConfig.from_pretrained(arguments.checkpoint, **settings)
        return auto_class.from_pretrained(arguments.checkpoint, config=config)
    model = auto_class.from_config(
        ChineseBertConfig(vocab_size=len(tokenizer), **SMALL, **settings)
    )
    # A new model's glyphs are random, not bitmaps, and updating them would be most of each step.
    model.bert.embeddings.glyph_embeddings.requires_grad_(False)
    return model


def train(arguments, model, tokenizer, data, collator, compute_metrics=None):
    """Train, save, and print the scores on the dev split."""
    settings = TrainingArguments(
        arguments.output,
        num_train_epochs=arguments.epochs,
        max_steps=arguments.max_steps,
        learning_rate=5e-4 if arguments.from_scratch else 3e-5,
        warmup_steps=0.1,
        per_device_train_batch_size=arguments.batch_size,
        per_device_eval_batch_size=arguments.batch_size,
        save_total_limit=1,
        dataloader_pin_memory=torch.cuda.is_available(),
    )
    trainer = Trainer(
        model,
        settings,
        data_collator=collator,
        train_dataset=data["train"],
        eval_dataset=data["dev"],
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    trainer.train(resume_from_checkpoint=arguments.resume or None)
    trainer.save_model()
    trainer.save_metrics("eval", scores := trainer.evaluate())
    print(scores)
    return trainer
