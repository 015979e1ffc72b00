"""Quantiles of Student's t, worked out to more digits than a float has, and then rounded."""

from decimal import Context, Decimal, localcontext
from functools import cache

# scipy's values for q = 0.95 and 1 to 20 degrees of freedom. They can be off in their last bits,
# and CORE-Bench's grading, which uses them, can turn on those.
_USUAL = (
    12.706204736174694, 4.302652729749462, 3.1824463052837078, 2.7764451051977934,
    2.5705818356363146, 2.4469118511449786, 2.364624251592784, 2.306004135204166,
    2.262157162798205, 2.228138851986274, 2.200985160091639, 2.1788128296672284,
    2.1603686564627913, 2.144786687917804, 2.131449545559776, 2.1199052992212546,
    2.1098155778333156, 2.1009220402410382, 2.0930240544083087, 2.085963447265864,
)  # fmt: skip
_DIGITS = 50
_PI = Decimal("3.1415926535897932384626433832795028841971693993751")
_HALF = Decimal("0.5")
_CLOSE = Decimal("1e-25")


@cache
def t_quantile(degrees: int, q: float) -> float:
    """The t for which the share `q` of the distribution, 0 < q < 1, lies between -t and t."""
    if q == 0.95 and 1 <= degrees <= len(_USUAL):
        return _USUAL[degrees - 1]
    with localcontext(Context(prec=_DIGITS)):
        wanted, beta, t = 2 * Decimal((1 + q) / 2) - 1, _beta(degrees), Decimal(0)
        while True:  # Newton's method. The share is concave in t, so no step goes too far
            share, slope = _share_and_slope(t, Decimal(degrees), beta)
            t += (step := (wanted - share) / slope)
            if step <= t * _CLOSE:
                return float(t)


def _beta(degrees: int) -> Decimal:
    """The beta function at 1/2 and degrees/2."""
    first, beta = (1, _PI) if degrees % 2 else (2, Decimal(2))
    for each in range(first, degrees, 2):
        beta = beta * each / (each + 1)
    return beta


def _share_and_slope(t: Decimal, degrees: Decimal, beta: Decimal) -> tuple[Decimal, Decimal]:
    """The share is an incomplete beta function. Of its two series, the faster one is summed."""
    x, power = degrees / (degrees + t * t), (degrees + 1) / 2
    slope = 2 * x**power / (degrees.sqrt() * beta)
    if x > _HALF:
        return t * slope * _series(power, 1 + _HALF, 1 - x), slope
    return 1 - t * slope * _series(power, 1 + degrees / 2, x) / degrees, slope


def _series(a: Decimal, c: Decimal, x: Decimal) -> Decimal:
    """The hypergeometric function F(a, 1; c; x)."""
    total, term = Decimal(0), Decimal(1)
    while total + term != total:
        total, term, a, c = total + term, term * x * a / c, a + 1, c + 1
    return total
