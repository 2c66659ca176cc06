"""Formulas on single numbers that several methods share, for use inside kernels.

They are branch-free float32 arithmetic, so that a loop over pixels vectorises.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32 as f32

from reid_core.toolkit.jit import helper

# Numba infers the machine types, so the annotations only tell readers what to pass.
Real = Any
Byte = Any


def _polynomial(function: Callable[[Any], Any], degree: int) -> tuple[np.float32, ...]:
    """The coefficients, highest first, of a polynomial that follows a function from 0 to 1."""
    fit = np.polynomial.Chebyshev.interpolate(function, degree, domain=[0, 1])
    return tuple(f32(c) for c in fit.convert(kind=np.polynomial.Polynomial).coef[::-1])


# z·p(z²) is atan(z) in quarter turns.
_ARCTANGENT = _polynomial(lambda square: np.arctan(square**0.5) / square**0.5 * 2 / np.pi, 8)
_POWER_OF_TWO, _LOG_OF_ONE_PLUS = _polynomial(np.exp2, 5), _polynomial(np.log1p, 6)


@helper
def _evaluate(coefficients: tuple[np.float32, ...], x: Real) -> Real:
    total = f32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@helper
def exp(value: Real) -> Real:
    """Within a relative 1e-5, from −80 to 80."""
    power = value * f32(1 / math.log(2))
    whole = np.floor(power)
    two_to_the_whole = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return two_to_the_whole * _evaluate(_POWER_OF_TWO, power - whole)


@helper
def log(value: Real) -> Real:
    """Within 1e-5, for a positive value."""
    bits = f32(value).view(np.int32)
    exponent, fraction = np.int32((bits >> 23) - 127), np.int32(bits & 0x7FFFFF)
    rest = _evaluate(_LOG_OF_ONE_PLUS, f32(fraction) * f32(0.5**23))
    return f32(exponent) * f32(math.log(2)) + rest


@helper
def quarter_turns(y: Real, x: Real) -> Real:
    """atan2(y, x) in units of π/2, from −2 to 2."""
    z = min(abs(x), abs(y)) / max(abs(x), abs(y), f32(1e-30))
    angle = z * _evaluate(_ARCTANGENT, z * z)
    angle = f32(1) - angle if abs(y) > abs(x) else angle
    angle = f32(2) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@helper
def circular_vote(position: Real, centre: int) -> Real:
    """The share of a vote that one of four bins on a circle gets, by linear interpolation."""
    offset = abs(position - f32(centre))
    return max(f32(0), f32(1) - min(offset, abs(f32(4) - offset)))


@helper
def grey(red: Byte, green: Byte, blue: Byte) -> Byte:
    """MATLAB's rgb2gray."""
    return np.uint32(298936 * red + 587043 * green + 114021 * blue + 500000) // np.uint32(1000000)


@helper
def hsv(red: Byte, green: Byte, blue: Byte) -> tuple[Real, Real, Real]:
    """Hue, saturation and value, each from 0 to 1."""
    r, g, b = f32(red), f32(green), f32(blue)
    value = max(r, g, b)
    chroma = value - min(r, g, b)
    hue = (
        g - b if r == value else f32(2) * chroma + b - r if g == value else f32(4) * chroma + r - g
    )
    hue = hue + f32(6) * chroma if hue < 0 else hue
    return hue / max(f32(6) * chroma, f32(1)), chroma / max(value, f32(1)), value / f32(255)


@helper
def lab(r: Real, g: Real, b: Real, white_x: float, white_z: float) -> tuple[Real, Real, Real]:
    """CIE L*a*b* of linear RGB values from 0 to 1."""
    x = _lab_curve((f32(0.412453) * r + f32(0.357580) * g + f32(0.180423) * b) * f32(1 / white_x))
    y = _lab_curve(f32(0.212671) * r + f32(0.715160) * g + f32(0.072169) * b)
    z = _lab_curve((f32(0.019334) * r + f32(0.119193) * g + f32(0.950227) * b) * f32(1 / white_z))
    return f32(116) * y - f32(16), f32(500) * (x - y), f32(200) * (y - z)


@helper
def _lab_curve(t: Real) -> Real:
    # Two of Halley's steps reach the cube root from this guess, and unlike cbrt they vectorise.
    root = (f32(2) * math.sqrt(math.sqrt(t)) + math.sqrt(t)) * f32(1 / 3)
    for _ in range(2):
        cube = root * root * root
        root *= (cube + t + t) / (cube + cube + t)
    return root if t > f32((6 / 29) ** 3) else f32(841 / 108) * t + f32(4 / 29)


@helper
def scale_to_unit(vector: Real, length: float = 1.0) -> None:
    """Give a vector this length, in place. Zeros stay zeros."""
    total = f32(0)
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    scale = f32(length) / math.sqrt(total) if total > 0 else f32(0)
    for i in range(len(vector)):
        vector[i] *= scale
