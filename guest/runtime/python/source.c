#include "guest/runtime/python/source.h"

#include <ctype.h>

/* As `ast`, `inspect` and `__future__` publish them. */
enum {
    ALLOW_TOP_LEVEL_AWAIT = 0x2000,
    IS_COROUTINE = 0x80,
    FUTURE_ANNOTATIONS = 0x1000000
};

/* These only guide a guess. Each list has a | after each word. */
#define CONTINUATIONS " |\t|\n|\f|#|)|]|}|else:|elif |except |except:|finally:|"
#define DEFINITIONS "def |class |async def |"
#define STATEMENTS DEFINITIONS "if |for |while |with |try:|async |import |from |raise |assert |del |pass\n|"

static PyObject *compile, *line_cache, *flags_name, *exec_mode, *eval_mode;

static PyObject *import_from(const char *module_name, const char *name)
{
    OWNED module = PyImport_ImportModule(module_name);
    return module ? PyObject_GetAttrString(module, name) : NULL;
}

bool source_prepare(void)
{
    return (compile = import_from("builtins", "compile")) &&
           (line_cache = import_from("linecache", "cache")) &&
           (flags_name = PyUnicode_InternFromString("co_flags")) &&
           (exec_mode = PyUnicode_FromString("exec")) && (eval_mode = PyUnicode_FromString("eval"));
}

PyObject *source_decode(char *code, size_t size)
{
    const char *end = code + size;
    char *to = memchr(code, '\r', size);
    for (const char *from = to; from && from < end; from++) {
        bool is_return = *from == '\r';
        *to++ = (char)(is_return ? '\n' : *from);
        from += is_return && from + 1 < end && from[1] == '\n';
    }
    size = to ? (size_t)(to - code) : size;
    if (size && code[size - 1] != '\n')
        code[size++] = '\n';
    return PyUnicode_DecodeUTF8(code, (Py_ssize_t)size, "replace");
}

/* str.splitlines would also split at form feeds and the like, which the compiler does not. */
int source_remember(PyObject *text, PyObject *filename)
{
    Py_ssize_t size;
    const char *code = PyUnicode_AsUTF8AndSize(text, &size);
    OWNED lines = code ? PyList_New(0) : NULL;
    if (!lines)
        return -1;
    for (const char *start = code, *end; (end = memchr(start, '\n', code + size - start)); start = end + 1) {
        OWNED line = PyUnicode_FromStringAndSize(start, end + 1 - start);
        if (!line || PyList_Append(lines, line) != 0)
            return -1;
    }
    OWNED length = PyLong_FromSsize_t(size);
    OWNED entry = length ? PyTuple_Pack(4, length, Py_None, lines, filename) : NULL;
    return entry ? PyDict_SetItem(line_cache, filename, entry) : -1;
}

static bool starts_with_any(const char *line, const char *words)
{
    for (const char *at = line; *words; words++) {
        if (*words == '|' && at)
            return true;
        at = *words == '|' ? line : at && *at == *words ? at + 1 : NULL;
    }
    return false;
}

static bool is_assignment(const char *line)
{
    const char *at = line;
    while (isalnum((unsigned char)*at) || *at & 0x80 || *at == '_' || *at == ',' || *at == ' ')
        at++;
    at += *at && strchr("-+*/", *at);
    return at[0] == '=' && at[1] != '=';
}

static long flags_of(PyObject *code)
{
    OWNED flags = PyObject_GetAttr(code, flags_name);
    return flags ? PyLong_AsLong(flags) : 0;
}

bool source_awaits(PyObject *code)
{
    return flags_of(code) & IS_COROUTINE;
}

static PyObject *compile_part(PyObject *text, PyObject *filename, PyObject *mode, long more_flags)
{
    OWNED flags = text ? PyLong_FromLong(ALLOW_TOP_LEVEL_AWAIT | more_flags) : NULL;
    return flags ? PyObject_CallFunctionObjArgs(compile, text, filename, mode, flags, Py_True, NULL) : NULL;
}

static PyObject *compile_whole(PyObject *text, PyObject *filename, PyObject *mode)
{
    OWNED code = compile_part(text, filename, mode, 0);
    return code ? PyTuple_Pack(1, code) : NULL;
}

/* Empty lines stand in for those before it, so that it keeps its line numbers. */
static PyObject *last_in_place(const char *code, const char *last)
{
    size_t lines = 0;
    size_t size = strlen(last) + 1;
    for (const char *at = code; at < last; at++)
        lines += *at == '\n';
    char *padded = malloc(lines + size);
    if (!padded)
        return NULL;
    memset(padded, '\n', lines);
    memcpy(padded + lines, last, size);
    PyObject *text = PyUnicode_FromString(padded);
    free(padded);
    return text;
}

static PyObject *compile_apart(const char *code, const char *last, PyObject *filename, PyObject *mode)
{
    OWNED first_text = PyUnicode_FromStringAndSize(code, last - code);
    OWNED first = compile_part(first_text, filename, exec_mode, 0);
    if (!first)
        return NULL;
    OWNED last_text = last_in_place(code, last);
    OWNED second = compile_part(last_text, filename, mode, flags_of(first) & FUTURE_ANNOTATIONS);
    return second ? PyTuple_Pack(2, first, second) : NULL;
}

/*
 * Guesses where the last statement starts, because going through a syntax tree in Python triples the cost of
 * compiling. If both sides compile by themselves, then the guess was right.
 */
static PyObject *compile_by_guess(PyObject *text, PyObject *filename)
{
    Py_ssize_t size;
    const char *code = PyUnicode_AsUTF8AndSize(text, &size);
    if (!code || !size || strlen(code) != (size_t)size)
        return NULL;
    const char *last = code + size;
    do {
        const char *line_end = memrchr(code, '\n', last - 1 - code);
        last = line_end ? line_end + 1 : code;
    } while (last > code && starts_with_any(last, CONTINUATIONS));
    if (strchr(last, ';') || starts_with_any(last, CONTINUATIONS))
        return NULL;
    if (starts_with_any(last, DEFINITIONS) && !strstr(last, "\"\"\"") && !strstr(last, "'''"))
        return compile_whole(text, filename, exec_mode);
    PyObject *mode = starts_with_any(last, STATEMENTS) || is_assignment(last) ? exec_mode : eval_mode;
    return last == code ? compile_whole(text, filename, mode) : compile_apart(code, last, filename, mode);
}

PyObject *source_compile(PyObject *text, PyObject *filename)
{
    PyObject *parts = compile_by_guess(text, filename);
    if (parts)
        return parts;
    PyErr_Clear();
    return PyTuple_New(0);
}
