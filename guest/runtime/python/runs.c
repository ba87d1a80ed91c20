/*
 * The steps that every run takes. _mayfly/runner.py has those that only some need. In Python these would
 * add a third to a small run's time in the guest, and nearly double the pages that its rewind must copy.
 */
#include "guest/runtime/channel.h"
#include "guest/runtime/python/source.h"
#include "guest/runtime/python/twisters.h"

static int channel;
static PyObject *runner, *globals, *reseed_numpy, *first_filename, *clean_end;
static PyObject *probes, *first_readings, *telltale_words;

/* Returns the descriptor of the runtime's channel, or -1 with an exception. */
EXPORTED int runs_open(void);
/* Makes this the runner that later runs call. Returns 0, or -1 with an exception. */
EXPORTED int runs_adopt(PyObject *new_runner);
/* From the payload of ABI_RUN to that of ABI_RESULT. A session's runs are numbered from 1. */
EXPORTED PyObject *runs_run(char *payload, size_t size, size_t code_size, unsigned number);
/* Returns only with an exception. */
EXPORTED void runs_serve(void);

int runs_open(void)
{
    channel = channel_open();
    first_filename = PyUnicode_FromString("<code>");
    clean_end = PyBytes_FromString("");
    return first_filename && clean_end && source_prepare() ? channel : -1;
}

static bool take_attribute(PyObject **held, const char *name)
{
    Py_DecRef(*held);
    *held = PyObject_GetAttrString(runner, name);
    return *held;
}

int runs_adopt(PyObject *new_runner)
{
    Py_IncRef(new_runner);
    Py_DecRef(runner);
    runner = new_runner;
    return take_attribute(&globals, "namespace") && take_attribute(&reseed_numpy, "reseed_numpy") &&
                   take_attribute(&probes, "probes") && take_attribute(&first_readings, "first_readings") &&
                   take_attribute(&telltale_words, "telltale_words")
               ? 0
               : -1;
}

static PyObject *evaluate(PyObject *parts)
{
    Py_ssize_t count = PyTuple_Size(parts);
    for (Py_ssize_t index = 0; index < count; index++) {
        if (source_awaits(PyTuple_GetItem(parts, index)))
            return PyObject_CallMethod(runner, "evaluate_in_loop", "(O)", parts);
    }
    for (Py_ssize_t index = 0;; index++) {
        PyObject *value = PyEval_EvalCode(PyTuple_GetItem(parts, index), globals, globals);
        if (!value || index == count - 1)
            return value;
        Py_DecRef(value);
    }
}

static PyObject *take_error(void)
{
    OWNED type = NULL;
    OWNED traceback = NULL;
    PyObject *error;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback)
        PyException_SetTraceback(error, traceback);
    return error;
}

static PyObject *outcome_of(PyObject *parts, PyObject *filename)
{
    OWNED value = evaluate(parts);
    if (value == Py_None) {
        Py_IncRef(clean_end);
        return clean_end;
    }
    OWNED error = value ? NULL : take_error();
    return PyObject_CallMethod(runner, "describe", "OOO", value ? value : Py_None, value ? Py_None : error,
                               filename);
}

static bool may_need_ending(PyObject *text)
{
    for (Py_ssize_t index = 0; index < PyTuple_Size(telltale_words); index++) {
        if (PyUnicode_Contains(text, PyTuple_GetItem(telltale_words, index)))
            return true;
    }
    for (Py_ssize_t index = 0; index < PyTuple_Size(probes); index++) {
        OWNED reading = PyObject_CallNoArgs(PyTuple_GetItem(probes, index));
        if (!reading || PyObject_RichCompareBool(reading, PyTuple_GetItem(first_readings, index), Py_EQ) != 1)
            return true;
    }
    return false;
}

static bool reseed(void)
{
    twisters_reseed();
    if (reseed_numpy == Py_None)
        return true;
    OWNED done = PyObject_CallNoArgs(reseed_numpy);
    return done;
}

PyObject *runs_run(char *payload, size_t size, size_t code_size, unsigned number)
{
    if (number == 1 && !reseed())
        return NULL;
    OWNED later_filename = number == 1 ? NULL : PyUnicode_FromFormat("<code %u>", number);
    PyObject *filename = number == 1 ? first_filename : later_filename;
    OWNED settings = PyBytes_FromStringAndSize(payload + code_size, (Py_ssize_t)(size - code_size));
    OWNED text = filename && settings ? source_decode(payload, code_size) : NULL;
    OWNED guessed = text && source_remember(text, filename) == 0 ? source_compile(text, filename) : NULL;
    if (!guessed)
        return NULL;

    bool plain = number == 1 && size == code_size && PyTuple_Size(guessed);
    OWNED prepared =
        plain ? NULL : PyObject_CallMethod(runner, "prepare", "OOOO", text, filename, settings, guessed);
    if (!plain && (!prepared || PyObject_IsInstance(prepared, (PyObject *)&PyBytes_Type))) {
        Py_IncRef(prepared);
        return prepared;
    }

    PyObject *outcome = outcome_of(plain ? guessed : prepared, filename);
    if (!outcome || (plain && !may_need_ending(text)))
        return outcome;
    PyErr_Clear();
    return PyObject_CallMethod(runner, "finish", "NOO", outcome, text, filename);
}

/* The snapshot is taken inside the first send, which then returns in every clone. */
void runs_serve(void)
{
    channel_send(ABI_RESULT, 0, NULL, 0);
    for (unsigned number = 1;; number++) {
        struct abi_frame header;
        char *payload;
        channel_receive(-1, &header, &payload);
        OWNED outcome = runs_run(payload, header.size, header.id, number);
        free(payload);
        if (!outcome)
            return;
        channel_send(ABI_RESULT, 0, &(struct slice){PyBytes_AsString(outcome), PyBytes_Size(outcome)}, 1);
    }
}
