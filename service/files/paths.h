/* Relative paths, as requests and guests write them. */
#pragma once

#include "base/json.h"
#include "service/problem.h"

/* Why `path` is not plain names with single slashes between them, within the limits. NULL if it is. */
const char *path_fault(struct slice path);

/*
 * A string field as a plain path, which may be empty and which the caller frees. Repeated slashes and "."
 * are dropped. It may start with the directory `home`, such as "/input", and with no other absolute path.
 */
bool path_parse(const struct json *field, const char *home, char **path, struct problem *problem);

/*
 * Whether `path` is `directory` or lies under it. If so, `rest` is what follows. All is under the empty path.
 */
bool path_within(struct slice path, struct slice directory, struct slice *rest);

/* Fails if two of the paths under /input are the same, or one lies under another. It sorts them. */
bool paths_are_apart(const char **paths, size_t count, struct problem *problem);

/*
 * Checks a list of at most `most` objects, each with the `required` member and only `known` ones. Takes NULL.
 */
bool path_list_check(const struct json *list, size_t most, const char *required, const char *const *known,
                     struct problem *problem);
