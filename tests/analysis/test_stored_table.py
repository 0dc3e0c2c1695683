"""Reading the first rows of a stored table."""

import numpy as np

from analysis.experiments import (
    ExperimentSpec,
    WorkSelection,
    create_experiment_version,
    enqueue_run,
)
from corpus.text.codec import pack_array


def test_deferred_table_returns_first_rows_without_loading_all(small):
    version = create_experiment_version(ExperimentSpec("explore", WorkSelection([small.pk])))
    run, cells = enqueue_run(version), np.random.default_rng(0).random((1000, 200))
    columns = list(map(str, range(200)))
    run.tables.create(shown=True, columns=columns, is_array=True, packed=pack_array(cells))
    table = run.tables.defer("packed").get()
    for row_count in 0, 1, 82, 500, 2000:  # 82 rows end just inside the second block
        assert np.array_equal(table.to_array(row_count), cells[:row_count])
    assert table.get_deferred_fields() == {"packed"}
