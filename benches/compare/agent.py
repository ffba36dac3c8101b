"""agent.py URL TABLE...: what LangChain's SQL agent does before it writes a query.

Prints what it saw, and last the seconds that took.
"""

import sys
import time

from langchain_community.utilities import SQLDatabase


def explore(url: str, tables: list[str]) -> list[str]:
    database = SQLDatabase.from_uri(url.replace("postgresql:", "postgresql+psycopg2:", 1))
    seen: list[str] = [", ".join(database.get_usable_table_names()), database.get_table_info(tables)]
    return seen + [str(database.run(f"SELECT * FROM {table} LIMIT 5")) for table in tables]


if __name__ == "__main__":
    started = time.perf_counter()
    print(*explore(sys.argv[1], sys.argv[2:]), time.perf_counter() - started, sep="\n")
