"""The numbers that ``benchmarks/fit.py`` fits. It writes this file."""

#: The worth of a join for each unit of `join_features`, in natural log odds.
JOIN = {
    "detail": 46.70,
    "detail lead": 79.44,
    "edges": 2.75,
    "layout lead": 7.04,
    "grain": 22.43,
    "length": 14.08,
}
#: The same for sections two places apart.
SECOND = {
    "edges": 1.10,
    "length": 9.43,
    "detail": 53.55,
}
#: The same for each unit of `end_features` at either end of an order.
END = {
    "smallness": 10.15,
}
#: The log odds that a join is right, for each unit of `Account.signals`.
CONFIDENCE = {
    "constant": -2.02,
    "margin": 1.09,
    "margin of detail": 0.59,
    "margin of edges": 1.06,
    "lead over distant": 0.30,
    "detail": -1.28,
    "end": -0.52,
}
