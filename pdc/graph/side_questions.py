"""Expressions over `turns` that say what a turn sees. A side question sees only the messages."""

import polars as pl

IS_SIDE = pl.col("asked_after").is_not_null()
LAST_SEEN = pl.coalesce("asked_after", pl.col("turn") - 1)
"""The last earlier turn that a turn may depend on, or 0. It sees all turns up to that one."""
