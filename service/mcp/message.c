#include "service/mcp/message.h"

#include "base/json_fields.h"
#include "base/json_write.h"
#include "base/offload.h"
#include "base/utf8.h"
#include "service/run/intake.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LEVELS = 3, /* as far as params.arguments.code */
    MAX_VERSION_SHOWN = 64,
};

struct arrival {
    struct message message; /* first, so that freeing the message frees this */
    void (*handle)(struct message *message);
    struct slice body;
    struct error error;
    struct job job;
};

/* ---- Answers ---- */

static void send_body(struct message *message, unsigned status, struct buffer *body)
{
    if (body && body->overflowed) {
        struct problem problem;
        problem_set(&problem, PROBLEM_INTERNAL_ERROR, "the service had no memory for the response");
        buffer_free(body);
        exchange_refuse(message->exchange, &problem);
    } else {
        exchange_reply(message->exchange, status, body ? MEDIA_JSON : NULL, body);
    }
    json_free(&message->document);
    free(message);
}

static struct buffer begin_answer(const struct message *message)
{
    struct buffer body = buffer_make(SIZE_MAX / 2);
    buffer_reserve(&body, KIB / 2);
    buffer_add_text(&body, "{\"jsonrpc\":\"2.0\",\"id\":");
    buffer_add_slice(&body, message->id ? json_raw(message->id) : SLICE("null"));
    return body;
}

struct buffer message_begin_result(const struct message *message)
{
    struct buffer body = begin_answer(message);
    buffer_add_text(&body, ",\"result\":{");
    if (message->modern)
        buffer_add_text(&body,
                        "\"resultType\":\"complete\",\"_meta\":{\"" MCP_META_SERVER "\":" MCP_IDENTITY "},");
    return body;
}

void message_send_result(struct message *message, struct buffer *result)
{
    buffer_add_text(result, "}}");
    send_body(message, 200, result);
}

static struct buffer begin_error(const struct message *message, int code, const char *text)
{
    struct buffer body = begin_answer(message);
    buffer_printf(&body, ",\"error\":{\"code\":%d,\"message\":", code);
    json_add_string(&body, slice_of(text));
    return body;
}

/*
 * A legacy client takes an HTTP error for the end of its connection, so it gets one only for a bad envelope.
 */
static unsigned status_of(const struct message *message, enum mcp_error code)
{
    if (code == MCP_METHOD_NOT_FOUND)
        return message->modern ? 404 : 200;
    return code == MCP_INVALID_PARAMS && !message->modern ? 200 : 400;
}

void message_fail(struct message *message, enum mcp_error code, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error.message, sizeof(error.message), format, arguments);
    va_end(arguments);
    struct buffer body = begin_error(message, code, error.message);
    buffer_add_text(&body, "}}");
    send_body(message, status_of(message, code), &body);
}

void message_refuse(struct message *message, const struct problem *problem)
{
    struct buffer body = begin_error(message, (int)problem_status(problem), problem->detail);
    buffer_add_text(&body, ",\"data\":");
    problem_write(problem, &body);
    buffer_add_text(&body, "}}");
    exchange_note_problem(message->exchange, problem);
    send_body(message, problem_status(problem), &body);
}

void message_accept(struct message *message)
{
    send_body(message, 202, NULL);
}

static void refuse_version(struct message *message, struct slice version)
{
    struct buffer body = begin_error(message, MCP_UNSUPPORTED_VERSION, "unsupported protocol version");
    buffer_add_text(&body, ",\"data\":{\"supported\":");
    mcp_write_versions(&body);
    buffer_add_text(&body, ",\"requested\":");
    json_add_string(&body, utf8_head(version, MAX_VERSION_SHOWN));
    buffer_add_text(&body, "}}}");
    send_body(message, 400, &body);
}

/* ---- Checks ---- */

static bool read_envelope(struct message *message, struct error *error)
{
    const struct json *root = message->document.root;
    if (root->kind != JSON_OBJECT)
        return error_set(error, "the body must be one JSON-RPC message; a batch is not taken");
    const struct json *id = json_find(root, SLICE("id"));
    if (id && ((id->kind != JSON_STRING && id->kind != JSON_NUMBER) || id->raw_size > MESSAGE_MAX_ID))
        return error_set(error, "id must be a number or a string, of at most %zu bytes", MESSAGE_MAX_ID);
    message->id = id;
    message->params = json_get(root, "params");
    if (!slice_equal(json_string(json_get(root, "jsonrpc")), SLICE("2.0")))
        return error_set(error, "jsonrpc must be \"2.0\"");
    return json_require(root, "method", error) &&
           json_as_string(json_get(root, "method"), &message->method, error) &&
           json_expect(message->params, JSON_OBJECT, error);
}

/* The header that is missing or disagrees with the body, or NULL. */
static const char *mismatched_header(const struct message *message, struct slice version)
{
    const struct exchange *exchange = message->exchange;
    const struct json *name = json_get(message->params, "name");
    if (!mcp_header_repeats(exchange_header(exchange, MCP_HEADER_VERSION), version))
        return MCP_HEADER_VERSION;
    if (!mcp_header_repeats(exchange_header(exchange, MCP_HEADER_METHOD), message->method))
        return MCP_HEADER_METHOD;
    bool named = name && slice_equal(message->method, SLICE("tools/call"));
    return named && !mcp_header_repeats(exchange_header(exchange, MCP_HEADER_NAME), json_string(name))
               ? MCP_HEADER_NAME
               : NULL;
}

/* Finds a request's era. False if it has been answered. */
static bool check_era(struct message *message)
{
    const struct json *meta = json_get(message->params, "_meta");
    const struct json *claimed = json_get(meta, MCP_META_VERSION);
    const char *header = exchange_header(message->exchange, MCP_HEADER_VERSION);
    struct slice version = claimed ? json_string(claimed) : slice_of(header ? header : MCP_LEGACY_VERSION);
    bool legacy = mcp_legacy_version(version);
    /* `initialize` negotiates its own version, whatever the header says. */
    if (claimed ? legacy && (!header || slice_equal(slice_of(header), version))
                : legacy || slice_equal(message->method, SLICE("initialize")))
        return true;

    message->modern = true;
    const char *mismatched = mismatched_header(message, version);
    if (!legacy && !slice_equal(version, SLICE(MCP_MODERN_VERSION)))
        refuse_version(message, version);
    else if (!claimed || !json_is(json_get(meta, MCP_META_CAPABILITIES), JSON_OBJECT))
        message_fail(message, MCP_INVALID_PARAMS,
                     "params._meta must hold \"" MCP_META_VERSION "\" and \"" MCP_META_CAPABILITIES "\"");
    else if (mismatched)
        message_fail(message, MCP_HEADER_MISMATCH, "the header %s must repeat what the body says",
                     mismatched);
    else
        return true;
    return false;
}

static void parse(void *owner)
{
    struct arrival *arrival = owner;
    json_parse_outline(arrival->body, LEVELS, &arrival->message.document, &arrival->error);
}

static void parsed(void *owner)
{
    struct arrival *arrival = owner;
    struct message *message = &arrival->message;
    if (!message->document.root)
        message_fail(message, MCP_PARSE_ERROR, "the body is not valid JSON: %s", arrival->error.message);
    else if (!read_envelope(message, &arrival->error))
        message_fail(message, MCP_INVALID_REQUEST, "%s", arrival->error.message);
    else if (!message->id || check_era(message))
        arrival->handle(message);
}

void message_receive(struct exchange *exchange, void (*handle)(struct message *message))
{
    struct arrival *arrival = malloc(sizeof(*arrival));
    if (!arrival) {
        exchange_refuse(exchange, &PROBLEM_NO_MEMORY);
        return;
    }
    arrival->message = (struct message){.exchange = exchange};
    arrival->handle = handle;
    arrival->body = body_slice(exchange_body(exchange));
    offload(&arrival->job, arrival->body.size > INTAKE_INLINE_BYTES, parse, parsed, arrival);
}
