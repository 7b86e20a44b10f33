"""The numbers that ``benchmarks/fit.py`` fits. It writes this file."""

#: The worth of a join for each unit of `join_features`, in natural log odds.
JOIN = {
    "detail": 83.43,
    "detail lead": 113.16,
    "edges": 2.56,
    "layout without detail": 116.09,
    "layout lead": 7.65,
    "coarse lead": 3.65,
    "grain": 32.70,
    "length": 17.05,
}
#: The same for sections two places apart.
SECOND = {
    "length": 8.94,
}
#: The same for each unit of `end_features` at either end of an order.
END = {
    "smallness": 7.77,
}
#: The log odds that a join is right, for each unit of `Account.signals`.
CONFIDENCE = {
    "constant": -2.02,
    "margin": 1.93,
    "detail": -0.36,
}
