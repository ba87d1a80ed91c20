/*
 * {"tools", "arguments", and callback fields}: the tools are parsed and described, and the first is called.
 */
#include "base/utf8.h"
#include "service/tools/callback.h"
#include "service/tools/check.h"
#include "service/tools/signatures.h"

#include <stdlib.h>

static void use_tools(const struct toolset *toolset, const struct json *arguments)
{
    static const char *const NO_NAMES[] = {NULL};
    const struct image image = {.reserved_names = NO_NAMES};
    struct json_document summary;
    struct error error;
    if (!json_parse(toolset_summary(toolset), &summary, &error))
        abort();
    json_free(&summary);

    struct buffer text = buffer_make(MIB);
    if (signatures_write(toolset, &image, false, &text) && signatures_write(toolset, &image, true, &text) &&
        !utf8_valid(buffer_slice(&text)))
        abort();
    buffer_free(&text);

    struct budget budget = budget_of_cpu(10 * NS_PER_MS);
    struct outcome refusal = {0};
    struct slice name = toolset_at(toolset, 0)->name;
    if (arguments && check_call(toolset, name, json_raw(arguments), &budget, &refusal) != SCHEMA_VALID &&
        (refusal.text.size <= name.size + strlen(": ") || !utf8_valid(refusal.text)))
        abort();
    outcome_free(&refusal);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json_document document;
    struct error error;
    struct problem problem;
    struct toolset *toolset = NULL;
    struct callback *callback = NULL;
    if (!json_parse((struct slice){(const char *)data, size}, &document, &error))
        return 0;
    if (toolset_parse(json_get(document.root, "tools"), &toolset, &problem) && toolset)
        use_tools(toolset, json_get(document.root, "arguments"));
    callback_parse(document.root, NULL, &callback, &problem);
    callback_release(callback);
    toolset_release(toolset);
    json_free(&document);
    return 0;
}
