// What every module of the library starts with. Parsing it once nearly halves the time of an unoptimised build.
// Our own headers stay out, as Cython copies them and `#pragma once` would not know the copies.
#define PY_SSIZE_T_CLEAN
#include "Python.h"

#include <charconv>
#include <cmath>
#include <thread>
