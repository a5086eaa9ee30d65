"""gpumake's benchmark. `python3 -m bench --help` says how to run it.

Every module in `bench.suites` is one suite; `bench.suite` says what it provides.
"""
