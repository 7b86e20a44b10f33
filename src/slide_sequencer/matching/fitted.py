"""The numbers that ``benchmarks/fit.py`` fits. It writes this file."""

#: The worth of a join for each unit of `join_features`, in natural log odds.
JOIN = {
    "detail": 93.57,
    "detail lead": 80.41,
    "edges": 2.48,
    "layout without detail": 122.49,
    "layout lead": 5.66,
    "coarse lead": 2.70,
    "grain": 20.63,
    "length": 15.45,
}
#: The same for sections two places apart.
SECOND = {
    "length": 10.08,
}
#: The same for each unit of `end_features` at either end of an order.
END = {
    "smallness": 10.12,
}
#: The log odds that a join is right, for each unit of `Account.signals`.
CONFIDENCE = {
    "constant": -1.07,
    "margin": 1.75,
    "detail": -0.20,
}
