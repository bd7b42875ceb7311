import asyncio

from wscore.server.demo.data import BANK_FUNCTION
from wscore.server.models import store
from wscore.server.models.scorer_cache import OVERHEAD_NUMBERS, ScorerCache
from wscore.training.coefficients import from_coefficients
from wscore.training.printed_inputs import CoefficientsCreate


def test_a_full_cache_drops_the_least_recently_used_model(db):
    document = from_coefficients(CoefficientsCreate(**BANK_FUNCTION))
    models = [store.prepare(document, key_id="admin", name=None) for _ in range(3)]
    with db.write() as connection:
        for model in models:
            model.save(connection)
    cache = ScorerCache(db, most_numbers=2 * OVERHEAD_NUMBERS)

    def scorer(index):
        cache.forget_names()
        return asyncio.run(cache.scorer(models[index].id))

    first, second, first_again, _ = map(scorer, (0, 1, 0, 2))
    assert scorer(0) is first is first_again
    assert scorer(1) is not second
