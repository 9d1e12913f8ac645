"""Collators that pad every field, and mask without leaking the pinyin."""
