/* The webhook protocol: what is posted to a callback URL, and what an answer may say. */
#include "base/json_write.h"
#include "service/tools/delivery.h"

#include <stdio.h>
#include <time.h>

static void open_body(const struct parcel *parcel, struct slice context, struct buffer *out)
{
    buffer_add_text(out, "{\"type\":\"tool.call\"");
    buffer_add_slice(out, context);
    buffer_add_text(out, ",\"call_id\":\"");
    buffer_add_slice(out, id_slice(&parcel->call_id));
    buffer_add_text(out, "\",\"tool\":");
    json_add_string(out, parcel->tool->name);
    buffer_add_text(out, ",\"arguments\":");
}

static const struct url *address(const struct parcel *parcel, struct buffer *lines)
{
    const struct url *own = &parcel->tool->callback_url;
    const struct url *url = own->text ? own : callback_url(parcel->callback);
    buffer_add_slice(lines, callback_headers(parcel->callback, url));
    buffer_add_text(lines, "webhook-id:");
    buffer_add_slice(lines, id_slice(&parcel->call_id));
    buffer_add_text(lines, "\r\n");
    return url;
}

static bool sign(const struct parcel *parcel, struct buffer *lines)
{
    if (!callback_has_secret(parcel->callback))
        return true;
    char timestamp[24];
    snprintf(timestamp, sizeof(timestamp), "%lld", (long long)time(NULL));
    return buffer_printf(lines, "webhook-timestamp:%s\r\nwebhook-signature:", timestamp) &&
           callback_sign(parcel->callback, id_slice(&parcel->call_id), slice_of(timestamp),
                         buffer_slice(&parcel->body), lines) &&
           buffer_add_text(lines, "\r\n");
}

/*
 * The body of such an answer is a page for people, or an echo of our headers, so only `error` is passed on.
 */
static void refuse_status(struct slice name, int status, const struct json *answer, struct outcome *outcome)
{
    outcome_fail(outcome, CALL_ERROR, "%.*s: the webhook answered with HTTP status %d%s", (int)name.size,
                 name.data, status, status / 100 == 3 ? ", and a redirect is not followed" : "");
    outcome->may_pass = status >= 502 && status <= 504;
    struct buffer message = buffer_make(3 * TOOL_MAX_MESSAGE);
    if (outcome_read_message(json_get(answer, "error"), &message)) {
        outcome_add(outcome, SLICE(": "));
        outcome_add(outcome, buffer_slice(&message));
    }
    buffer_free(&message);
}

static void read_document(struct slice name, const struct json *answer, struct outcome *outcome)
{
    const struct json *error = json_get(answer, "error");
    const struct json *result = json_find(answer, SLICE("result"));
    /* Typed languages write an unset member as its zero. */
    if (result && error &&
        (slice_equal(json_raw(error), SLICE("\"\"")) || slice_equal(json_raw(error), SLICE("false"))))
        error = NULL;
    *outcome = (struct outcome){.status = CALL_ERROR, .storage = buffer_make(3 * TOOL_MAX_MESSAGE)};
    if (!error && result) {
        outcome->status = CALL_OK;
        outcome->text = json_raw(result);
    } else if (!error) {
        outcome_fail(outcome, CALL_ERROR,
                     "%.*s: the webhook's answer must be {\"result\": ...} or {\"error\": ...}",
                     (int)name.size, name.data);
    } else if (outcome_read_message(error, &outcome->storage) && outcome->storage.size) {
        outcome->text = buffer_slice(&outcome->storage);
    } else {
        outcome_fail(outcome, CALL_ERROR,
                     "%.*s: the webhook answered with an error that has no message: ", (int)name.size,
                     name.data);
        outcome_add(outcome, json_raw(error));
    }
}

static void read_answer(const struct parcel *parcel, int status, struct slice body, struct outcome *outcome)
{
    struct slice name = parcel->tool->name;
    struct json_document document;
    struct error error;
    bool parsed = json_parse_outline(body, 1, &document, &error);
    if (status / 100 != 2)
        refuse_status(name, status, document.root, outcome);
    else if (body.size == 0)
        outcome_fail(outcome, CALL_ERROR,
                     "%.*s: the webhook's answer is empty; one with no result must be {\"result\": null}",
                     (int)name.size, name.data);
    else if (!parsed)
        outcome_fail(outcome, CALL_ERROR, "%.*s: the webhook's answer is not valid JSON: %s", (int)name.size,
                     name.data, error.message);
    else
        read_document(name, document.root, outcome);
    json_free(&document);
}

struct tool_server webhook_server = {
    .noun = "webhook",
    .carrier = &http_carrier,
    .purpose = NET_CALLBACK,
    .open_body = open_body,
    .body_end = "}",
    .address = address,
    .sign = sign,
    .read = read_answer,
};
