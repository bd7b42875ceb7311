"""Fixed limits on what a caller may send. Those that an operator may change are in `settings`."""

MIB = 1 << 20

MAX_ROWS = 100_000_000
MAX_COLUMNS = 2_000
MAX_CLASSES = 100
MAX_LEVELS = 1_000
MAX_TERMS = 2_000
MAX_NAME_LENGTH = 200
# Squares and their sums stay far from overflow below this.
MAX_MAGNITUDE = 1e100
# Numbers in one model's matrices, or in the W functions of one answer.
MAX_MODEL_NUMBERS = 15_000_000
# Numbers in the answer to one batch; larger work goes to file scoring.
MAX_BATCH_NUMBERS = 20_000_000
MAX_SINGLE_BODY_BYTES = MIB
# Faults listed in one error.
MAX_FAULTS = 100
