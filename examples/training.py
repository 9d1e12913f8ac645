"""What the training examples share: their options, the model's set-up, and the Trainer."""

import argparse

import torch
from transformers import AutoTokenizer, Trainer, TrainerCallback, TrainingArguments, set_seed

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
    parser.add_argument("--learning-rate", type=float, help="default: 3e-5, or 5e-4 from scratch")
    parser.add_argument("--bf16", action="store_true", help="if the GPU or processor has bfloat16")
    parser.add_argument("--freeze-glyphs", action="store_true", help="do not train the glyph table")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--resume", action="store_true", help="go on from --output's last checkpoint"
    )
    return parser


def load_tokenizer(arguments):
    if not arguments.from_scratch:
        tokenizer = AutoTokenizer.from_pretrained(arguments.checkpoint)
        if isinstance(tokenizer, ChineseBertTokenizer):
            return tokenizer
    # Take only the vocabulary, which may be a plain Chinese BERT's. Those have no capitals.
    return ChineseBertTokenizer.from_pretrained(arguments.checkpoint, do_lower_case=True)


def load_model(auto_class, arguments, tokenizer, **settings):
    set_seed(arguments.seed)
    if arguments.from_scratch:
        config = ChineseBertConfig(vocab_size=len(tokenizer), **SMALL, **settings)
        model = auto_class.from_config(config)
        model.set_tokenizer(tokenizer)
    else:
        # With this class of configuration, a plain BERT becomes a ChineseBERT too.
        config = ChineseBertConfig.from_pretrained(arguments.checkpoint, **settings)
        model = auto_class.from_pretrained(arguments.checkpoint, config=config)
    # A new model's glyphs are random, not bitmaps, and updating them would be most of each step.
    if arguments.freeze_glyphs or arguments.from_scratch:
        model.bert.embeddings.glyph_embeddings.requires_grad_(False)
    return model


class EvaluateInOrder(TrainerCallback):
    """Grouping rows by length speeds training up, but would shuffle the evaluated rows too."""

    def on_train_begin(self, args, state, control, **_):
        args.train_sampling_strategy = "random"  # The training batches are set up by now.


def train(arguments, model, tokenizer, data, collator, compute_metrics=None, score=dict, **options):
    """Train, save, and print the scores on every split but `train`.

    `score()` gives any scores that do not come from logits. `options` go to TrainingArguments.
    """
    settings = TrainingArguments(
        arguments.output,
        num_train_epochs=arguments.epochs,
        max_steps=arguments.max_steps,
        learning_rate=arguments.learning_rate or (5e-4 if arguments.from_scratch else 3e-5),
        warmup_steps=0.1,
        per_device_train_batch_size=arguments.batch_size,
        per_device_eval_batch_size=arguments.batch_size,
        save_total_limit=1,
        dataloader_pin_memory=torch.cuda.is_available(),
        bf16=arguments.bf16,
        use_cpu=not torch.accelerator.is_available(),
        seed=arguments.seed,
        **options,
    )
    trainer = Trainer(
        model,
        settings,
        data_collator=collator,
        train_dataset=data["train"],
        eval_dataset=data["dev"],
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
        callbacks=[EvaluateInOrder],
    )
    trainer.train(resume_from_checkpoint=arguments.resume or None)
    trainer.save_model()
    scores = trainer.evaluate() | {f"eval_{name}": value for name, value in score().items()}
    for split in data.keys() - {"train", "dev"}:
        scores |= trainer.evaluate(data[split], metric_key_prefix=f"eval_{split}")
    trainer.save_metrics("eval", scores)
    print(scores)
