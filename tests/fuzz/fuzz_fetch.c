/*
 * A guest's fetch message, up to the decision, with its body as the Location of a redirect. Nothing is sent.
 */
#include "vmm/net/attempt.h"

#include <stdlib.h>

static struct allowlist *allowlist;

static void make_allowlist(void)
{
    struct json_document document;
    struct error error;
    struct slice entries =
        SLICE("[\"*.b.test\", {\"target\": \"https://a.test/v1\", \"headers\": {\"K\": \"secret\"}}]");
    if (!json_parse(entries, &document, &error) || !allowlist_parse(document.root, &allowlist, &error))
        abort();
    json_free(&document);
}

static void decide(const struct attempt *attempt)
{
    struct outgoing outgoing;
    struct refusal refusal;
    if (!attempt_decide(attempt, allowlist, &outgoing, &refusal))
        return;
    const struct url *url = outgoing.request.url;
    bool has_credentials = strncmp(url->text, "https://a.test/", strlen("https://a.test/")) == 0;
    if ((!has_credentials && !url_host_is_under(url, "b.test")) || strpbrk(url->text, " \r\n"))
        abort();
    for (size_t i = 0; i < outgoing.request.header_count; i++)
        if (!header_is_token(outgoing.headers[i].name) || !header_is_value(outgoing.headers[i].value))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct attempt attempt;
    struct refusal refusal;
    if (!allowlist)
        make_allowlist();
    if (attempt_parse(&attempt, (struct slice){(const char *)data, size}, &refusal)) {
        decide(&attempt);
        if (attempt_redirect(&attempt, 302, attempt.body, &refusal))
            decide(&attempt);
    }
    attempt_free(&attempt);
    return 0;
}
