"""The parts of ChineseBERT's models. The public classes are in `chinesebert/modeling.py`."""
