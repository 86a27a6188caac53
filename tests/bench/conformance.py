"""The peer of the benchmark: pm4py reads an XES log, and counts the cases that violate each requirement."""

import json
import sys

import pm4py  # type: ignore[import-not-found]
from pm4py.algo.filtering.pandas.ltl import ltl_checker  # type: ignore[import-not-found]


def violating_cases(path: str) -> dict[str, int]:
    log = pm4py.read_xes(path, show_progress_bar=False)
    case = "case:concept:name"
    paid = set(log[log["concept:name"] == "pay"][case])
    in_time = ltl_checker.eventually_follows(log, ["pay", "ship"], parameters={"timestamp_diff_boundaries": [(0, 3600)]})
    shipped = set(log[log["concept:name"] == "ship"][case])
    checked = ltl_checker.eventually_follows(log, ["check", "ship"])
    return {"in-time": len(paid - set(in_time[case])), "checked": len(shipped - set(checked[case]))}


print(json.dumps(violating_cases(sys.argv[1])))
