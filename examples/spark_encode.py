"""Encode a corpus with Spark's `mapInArrow`, into Parquet that `datasets` reads.

Every worker needs extra-tokenizers installed. The tokenizer itself travels with the job.
"""

import argparse
import os
import sys
from pathlib import Path

import pyarrow as pa
from datasets import load_dataset
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from extra_tokenizers import ChineseBertTokenizer

# Spark has no lists of a fixed size.
PINYIN_TYPE = pa.list_(pa.list_(pa.int8()))


def encode(frame, tokenizer, column, **options):
    """The data frame, with the tokenizer's columns after its own."""

    def columns(texts):
        table = tokenizer.encode_columns(texts, **options)
        index = table.schema.get_field_index("pinyin_ids")
        return table.set_column(index, "pinyin_ids", table["pinyin_ids"].cast(PINYIN_TYPE))

    def encode_batches(batches):
        for batch in batches:
            table, added = pa.table(batch), columns(batch[column])
            for name in added.column_names:
                table = table.append_column(name, added[name])
            yield from table.to_batches()

    schema = StructType([*frame.schema, *from_arrow_schema(columns([]).schema)])
    return frame.mapInArrow(encode_batches, schema)


def start_spark(master):
    builder = SparkSession.builder.appName("encode").master(master)
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        loopback = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
        builder = builder.config(map=loopback | {"spark.ui.enabled": "false"})
    return builder.getOrCreate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="such as ShannonAI/ChineseBERT-base")
    parser.add_argument("source", help="a text file or folder, with one text on each line")
    parser.add_argument("output", help="a new folder for the Parquet files")
    parser.add_argument("--master", default="local[2]")
    arguments = parser.parse_args()

    tokenizer = ChineseBertTokenizer.from_pretrained(arguments.checkpoint, do_lower_case=True)
    with start_spark(arguments.master) as spark:
        texts = spark.read.text(arguments.source).withColumnRenamed("value", "text")
        texts = texts.repartition(spark.sparkContext.defaultParallelism)
        encode(texts, tokenizer, "text", truncation=True).write.parquet(arguments.output)

    if Path(arguments.output).is_dir():
        print(load_dataset("parquet", data_files=f"{arguments.output}/*.parquet", split="train"))


if __name__ == "__main__":
    main()
