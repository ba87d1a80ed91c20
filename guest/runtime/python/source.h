/* The user's code, from its bytes to code objects. Each function that returns NULL has set an exception. */
#pragma once

#include "guest/runtime/python/objects.h"

bool source_prepare(void);

/* Makes every line, the last too, end in LF. It works in place, and may use the byte after the code. */
PyObject *source_decode(char *code, size_t size);

/* Keeps the lines where tracebacks and `inspect` look. Returns 0, or -1 with an exception. */
EXPORTED int source_remember(PyObject *text, PyObject *filename);

/*
 * A tuple of code objects to evaluate in order, of which the last gives the result. It is empty if only a
 * syntax tree can tell where the last statement starts, or if the code is wrong.
 */
PyObject *source_compile(PyObject *text, PyObject *filename);

/* Whether the code object has an `await` outside any function. */
bool source_awaits(PyObject *code);
