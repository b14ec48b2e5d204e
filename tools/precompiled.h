// What every module of the library starts with. Parsing it once nearly halves the time of an unoptimised build.
#define PY_SSIZE_T_CLEAN
#include "Python.h"

#include <cmath>

#include "support.h"
