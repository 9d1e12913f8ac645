from extra_tokenizers.utils.caching import WordCache


def test_a_word_is_encoded_once_until_the_cache_is_full():
    encoded = []

    def encode(words):
        encoded.extend(words)
        return [word.encode() for word in words]

    cache = WordCache(encode)
    assert cache.look_up(["a", "a"]) + cache.look_up(["a"]) == [b"a"] * 3
    assert encoded == ["a"]
    cache.look_up([f"word {number}" for number in range(100_000)])
    assert cache.look_up(["a"]) == [b"a"]
    assert encoded.count("a") == 2
