import json

import numpy as np
import orjson

from wscore.server.record.packing import Split, compressed, narrowed, unpacked


def test_any_bytes_come_back_whole_after_narrowing():
    random = np.random.default_rng(0)
    odd = [np.nan, -np.nan, np.inf, -0.0, 5e-324, 1e308, 2.0**31, -(2.0**31), 1 / 3]
    for _ in range(200):
        scale, count = 10.0 ** random.integers(-10, 12), random.integers(0, 700)
        numbers = (scale * random.normal(size=count)).round(random.integers(0, 11))
        numbers[random.random(count) < 0.003] = random.choice(odd)
        before, after = (random.bytes(size) for size in random.choice([0, 3, 8, 1024], 2))
        body = b"\xff" * 8 + before + numbers.tobytes() + after
        assert unpacked(narrowed(body)) == body


def test_numbers_as_people_write_them_take_half_the_room():
    random = np.random.default_rng(1)
    ages, incomes = random.integers(18, 90, 5000), random.lognormal(10, 1, 5000).round(2)
    body = np.concatenate([ages, incomes, random.random(5000).round(6)]).tobytes()
    assert len(narrowed(body)) < 0.52 * len(body)


def test_an_answer_comes_back_byte_for_byte():
    w = np.array([0.1, np.nan, -1e-300, 600.0])
    answer = {"class": ["a\0b", None, "\\u0000", "ż"], "w": [{"values": w}], "p": {"\0": w / 3}}
    split = Split.of(answer)
    assert split.json() == orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    assert unpacked(compressed(split.binary())) == split.json()
    empty = Split.of({"w": np.empty(0), "p": np.empty(0)})
    assert unpacked(compressed(empty.binary())) == b'{"w":[],"p":[]}'


def test_a_request_keeps_its_whole_numbers_whole():
    columns = {"age": [35, -(2**53) + 1], "rate": [0.25, 1e-9], "home": ["own", None]}
    columns["change"] = [-0.0, 2.0]
    parsed = columns | {name: np.array(columns[name], float) for name in ("age", "rate", "change")}
    stored = narrowed(Split.of({"columns": parsed}).binary())
    assert repr(json.loads(unpacked(stored, is_request=True))) == repr({"columns": columns})
