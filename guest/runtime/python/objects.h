/*
 * One library serves every CPython that an image may hold, free-threaded ones included. So it calls only
 * functions of the stable ABI, and uses no macro that reads an object's fields.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030b0000
#include <Python.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* _mayfly/native.py calls it. */
#define EXPORTED __attribute__((visibility("default")))

static inline void object_release(PyObject **object)
{
    Py_DecRef(*object);
}

/* Declares a reference, or NULL, that is given up at the end of the block. */
#define OWNED __attribute__((cleanup(object_release))) PyObject *
