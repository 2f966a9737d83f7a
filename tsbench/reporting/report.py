"""One block of runs with the extras that were asked for: what every format is made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsbench.reporting.comparison import comparison_table
from tsbench.reporting.cost import cost_table
from tsbench.reporting.grid import Block
from tsbench.reporting.metrics import Metric
from tsbench.reporting.references import Beside
from tsbench.reporting.significance import Significance, significance_table
from tsbench.reporting.table import Table


@dataclass
class Comparison:
    block: Block
    metrics: Sequence[Metric]
    published: Beside
    significance: Sequence[Significance]
    with_cost: bool

    def tables(self) -> list[Table]:
        tables = [comparison_table(self.block, self.metrics, self.published.references, self.published.notes)]
        if self.significance:
            tables.append(significance_table(self.block, self.significance))
        if self.with_cost:
            tables.append(cost_table(self.block))
        return tables
