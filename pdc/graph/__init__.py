"""From turns to reasoning paths, as plain functions from table to table."""
