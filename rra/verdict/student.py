"""Quantiles of Student's t, from scipy."""

from functools import cache

# scipy's values for q = 0.95 and 1 to 20 degrees of freedom. Importing it takes as long as all the
# rest of a rebuild.
_USUAL = (
    12.706204736174694, 4.302652729749462, 3.1824463052837078, 2.7764451051977934,
    2.5705818356363146, 2.4469118511449786, 2.364624251592784, 2.306004135204166,
    2.262157162798205, 2.228138851986274, 2.200985160091639, 2.1788128296672284,
    2.1603686564627913, 2.144786687917804, 2.131449545559776, 2.1199052992212546,
    2.1098155778333156, 2.1009220402410382, 2.0930240544083087, 2.085963447265864,
)  # fmt: skip


@cache
def t_quantile(degrees: int, q: float) -> float:
    """The t for which the share `q` of the distribution, 0 < q < 1, lies between -t and t."""
    if q == 0.95 and 1 <= degrees <= len(_USUAL):
        return _USUAL[degrees - 1]
    from scipy.special import stdtrit

    return float(stdtrit(degrees, (1 + q) / 2))
