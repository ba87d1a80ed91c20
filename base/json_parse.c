#include "base/json.h"
#include "base/json_scan.h"
#include "base/utf8.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define TEXT_OF(number) #number
#define AS_TEXT(number) TEXT_OF(number)

enum {
    FEW_MEMBERS = 12, /* Comparing every pair of keys beats sorting up to here. */
    KEY_SHOWN = 64,
    SHORT_RUN = 64,
};

struct parser {
    const char *start;
    const char *at;
    const char *end;
    struct json *nodes;
    size_t count;
    size_t capacity;
    char *decoded; /* for strings with escapes; made at the first, with room for all the rest of the text */
    char *decoded_end;
    unsigned levels;
    struct error *error;
};

static bool fail(const struct parser *parser, const char *cause)
{
    size_t line = 1;
    const char *line_start = parser->start;
    for (const char *at = parser->start; at < parser->at; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    size_t column = 1 + utf8_length((struct slice){line_start, (size_t)(parser->at - line_start)});
    return error_set(parser->error, "%s%s at line %zu, column %zu",
                     parser->at == parser->end ? "the text ends too soon: " : "", cause, line, column);
}

static inline char peek(const struct parser *parser)
{
    return (char)(parser->at < parser->end ? *parser->at : 0);
}

static inline bool take(struct parser *parser, char byte)
{
    if (peek(parser) != byte)
        return false;
    parser->at++;
    return true;
}

static inline void skip_space(struct parser *parser)
{
    while (json_is_space(peek(parser)))
        parser->at++;
}

static bool take_word(struct parser *parser, struct slice word)
{
    if ((size_t)(parser->end - parser->at) < word.size || memcmp(parser->at, word.data, word.size) != 0)
        return false;
    parser->at += word.size;
    return true;
}

static inline bool take_digits(struct parser *parser)
{
    const char *at = parser->at;
    while (at < parser->end && *at >= '0' && *at <= '9')
        at++;
    bool some = at != parser->at;
    parser->at = at;
    return some;
}

/* Python's json.dumps writes these unless it is told not to. */
static bool is_at_non_finite(struct parser parser)
{
    return take_word(&parser, SLICE("NaN")) || take_word(&parser, SLICE("Infinity"));
}

static bool parse_number(struct parser *parser)
{
    bool negative = take(parser, '-');
    if (!take(parser, '0') && !take_digits(parser))
        return fail(parser, is_at_non_finite(*parser) ? "JSON has no NaN or Infinity; write null or a string"
                            : negative                ? "expected a digit"
                                                      : "expected a value");
    if (take(parser, '.') && !take_digits(parser))
        return fail(parser, "expected a digit");
    if (!take(parser, 'e') && !take(parser, 'E'))
        return true;
    if (!take(parser, '+'))
        take(parser, '-');
    return take_digits(parser) || fail(parser, "expected a digit");
}

/* ---- Strings ---- */

/* The code unit of a \uXXXX at `at`, or -1. */
static inline int32_t read_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        unsigned digit = (unsigned char)at[i] - (unsigned)'0';
        unsigned letter = ((unsigned char)at[i] | 0x20U) - 'a';
        if (digit > 9 && letter > 5)
            return -1;
        unit = unit << 4 | (int32_t)(digit <= 9 ? digit : letter + 10);
    }
    return unit;
}

/* The code point of the escape at the cursor, or -1. */
static inline int32_t take_escape(struct parser *parser)
{
    static const char SHORT_ESCAPES[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                            ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (parser->end - parser->at >= 2 && SHORT_ESCAPES[(unsigned char)parser->at[1]]) {
        parser->at += 2;
        return SHORT_ESCAPES[(unsigned char)parser->at[-1]];
    }
    int32_t first = read_unit(parser->at, parser->end);
    if (first < 0)
        return -1;
    parser->at += 6;
    int32_t second = first >= 0xd800 && first <= 0xdbff ? read_unit(parser->at, parser->end) : -1;
    if (second < 0xdc00 || second > 0xdfff)
        return first;
    parser->at += 6;
    return 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
}

/* Unlike a library's encoder, this takes surrogates. */
static inline char *put_code_point(char *out, int32_t point)
{
    static const unsigned char LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(LEADS[trailing] | point >> (6 * trailing));
    while (trailing-- > 0)
        *out++ = (char)(0x80 | ((point >> (6 * trailing)) & 0x3f));
    return out;
}

/* Moves to the next quote or backslash. */
__attribute__((always_inline)) static inline bool take_plain(struct parser *parser, struct slice *run)
{
    bool beyond_ascii = false;
    run->data = parser->at;
    parser->at = json_scan_plain(parser->at, parser->end, &beyond_ascii);
    run->size = (size_t)(parser->at - run->data);
    if (beyond_ascii && !utf8_valid(*run)) {
        parser->at = run->data + utf8_valid_size(*run);
        return fail(parser, "invalid UTF-8");
    }
    if (parser->at == parser->end)
        return fail(parser, "expected a closing quote");
    return *parser->at == '"' || *parser->at == '\\' ||
           fail(parser, "a line break or other control character must be escaped in a string");
}

/*
 * Most runs are a line or less, and one copy of a fixed size is quickest. `out` has as much room as the text.
 */
static inline char *copy_run(char *out, struct slice run, const char *end)
{
    if (run.size > SHORT_RUN || end - run.data < SHORT_RUN)
        return mempcpy(out, run.data, run.size);
    return (char *)memcpy(out, run.data, SHORT_RUN) + run.size;
}

/* Goes on from a string's first backslash. `run` is what came before it. */
static bool parse_escaped(struct parser *parser, struct slice run, bool kept, struct json *node)
{
    if (kept && !parser->decoded) {
        struct buffer room = buffer_make(SIZE_MAX / 2);
        parser->decoded = parser->decoded_end = buffer_reserve(&room, (size_t)(parser->end - run.data));
        if (!parser->decoded)
            return fail(parser, "out of memory");
    }
    char *out = parser->decoded_end;
    for (;;) {
        if (kept && run.size)
            out = copy_run(out, run, parser->end);
        if (take(parser, '"'))
            break;
        int32_t point = take_escape(parser);
        if (point < 0)
            return fail(parser, "invalid escape in a string");
        node->lone_surrogates |= point >= 0xd800 && point <= 0xdfff;
        if (kept)
            out = put_code_point(out, point);
        run.size = 0;
        if (peek(parser) != '\\' && !take_plain(parser, &run))
            return false;
    }
    node->text = parser->decoded_end;
    node->size = (uint32_t)(out - parser->decoded_end);
    parser->decoded_end = out;
    return true;
}

static inline bool parse_string(struct parser *parser, bool kept, struct json *node)
{
    struct slice run;
    parser->at++;
    if (!take_plain(parser, &run))
        return false;
    if (!take(parser, '"'))
        return parse_escaped(parser, run, kept, node);
    node->text = run.data;
    node->size = (uint32_t)run.size;
    return true;
}

/* ---- Keys that repeat ---- */

static int compare_keys(const void *left, const void *right)
{
    const struct json *a = *(const struct json *const *)left;
    const struct json *b = *(const struct json *const *)right;
    return a->size != b->size ? (a->size > b->size) - (a->size < b->size) : memcmp(a->text, b->text, a->size);
}

static const struct json *find_repeated(const struct json **keys, size_t count)
{
    bool sorted = count > FEW_MEMBERS;
    if (sorted)
        qsort(keys, count, sizeof(const struct json *), compare_keys);
    for (size_t i = 1; i < count; i++)
        for (size_t earlier = sorted ? i - 1 : 0; earlier < i; earlier++)
            if (compare_keys(&keys[earlier], &keys[i]) == 0)
                return keys[i] > keys[earlier] ? keys[i] : keys[earlier];
    return NULL;
}

static bool check_keys(struct parser *parser, const struct json *first_key, size_t count)
{
    const struct json *few[FEW_MEMBERS];
    const struct json **keys = count > FEW_MEMBERS ? calloc(count, sizeof(const struct json *)) : few;
    if (!keys)
        return fail(parser, "out of memory");
    keys[0] = first_key;
    for (size_t i = 1; i < count; i++)
        keys[i] = keys[i - 1] + 1 + json_span(keys[i - 1] + 1);
    const struct json *repeated = find_repeated(keys, count);
    if (keys != few)
        free(keys);
    if (!repeated)
        return true;
    char cause[KEY_SHOWN + 32];
    struct slice shown = utf8_head(json_raw(repeated), KEY_SHOWN);
    (void)snprintf(cause, sizeof(cause), "the key %.*s is given twice", (int)shown.size, shown.data);
    parser->at = repeated->raw;
    return fail(parser, cause);
}

/* ---- Values ---- */

static bool parse_value(struct parser *parser, unsigned depth, size_t container);

static bool parse_member(struct parser *parser, unsigned depth, size_t container)
{
    skip_space(parser);
    if (peek(parser) != '"')
        return fail(parser, "expected a key in double quotes");
    if (!parse_value(parser, depth, container))
        return false;
    if (!take(parser, ':'))
        return fail(parser, "expected ':'");
    return parse_value(parser, depth, container);
}

static bool parse_container(struct parser *parser, unsigned depth, size_t index, struct json *node)
{
    if (depth == JSON_MAX_DEPTH)
        return fail(parser, "nested deeper than " AS_TEXT(JSON_MAX_DEPTH) " levels");
    bool object = node->kind == JSON_OBJECT;
    char closer = object ? '}' : ']';
    uint32_t count = 0;
    parser->at++;
    skip_space(parser);
    if (!take(parser, closer)) {
        do {
            if (!(object ? parse_member(parser, depth + 1, index) : parse_value(parser, depth + 1, index)))
                return false;
            count++;
        } while (take(parser, ','));
        if (!take(parser, closer))
            return fail(parser, object ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    node->span = parser->count - index;
    node->size = depth < parser->levels ? count : 0;
    return !object || node->size < 2 || check_keys(parser, &parser->nodes[index + 1], node->size);
}

static bool grow_nodes(struct parser *parser)
{
    if (parser->capacity == JSON_MAX_NODES)
        return fail(parser, "more than " AS_TEXT(JSON_MAX_NODES) " values and keys");
    size_t guess = (size_t)(parser->end - parser->start) / 8 + 4;
    size_t capacity = parser->capacity ? parser->capacity * 2 : guess < 2048 ? guess : 2048;
    if (capacity > JSON_MAX_NODES)
        capacity = JSON_MAX_NODES;
    struct json *nodes = reallocarray(parser->nodes, capacity, sizeof(*nodes));
    if (!nodes)
        return fail(parser, "out of memory");
    parser->nodes = nodes;
    parser->capacity = capacity;
    return true;
}

static inline bool parse_token(struct parser *parser, unsigned depth, size_t index, struct json *node)
{
    switch (peek(parser)) {
    case '"':
        node->kind = JSON_STRING;
        return parse_string(parser, depth <= parser->levels, node);
    case '[':
    case '{':
        node->kind = *parser->at == '[' ? JSON_ARRAY : JSON_OBJECT;
        return parse_container(parser, depth, index, node);
    case 't':
    case 'f':
        node->kind = JSON_BOOLEAN;
        return take_word(parser, *parser->at == 't' ? SLICE("true") : SLICE("false")) ||
               fail(parser, "expected a value");
    case 'n':
        node->kind = JSON_NULL;
        return take_word(parser, SLICE("null")) || fail(parser, "expected a value");
    default:
        node->kind = JSON_NUMBER;
        return parse_number(parser);
    }
}

/* Takes the white space on both sides too. */
static bool parse_value(struct parser *parser, unsigned depth, size_t container)
{
    skip_space(parser);
    size_t index = parser->count;
    bool kept = depth <= parser->levels;
    if (kept && parser->count++ == parser->capacity && !grow_nodes(parser))
        return false;
    struct json node = {.raw = parser->at, .parent = (uint32_t)(index - container)};
    if (!parse_token(parser, depth, index, &node))
        return false;
    node.raw_size = (uint32_t)(parser->at - node.raw);
    if (kept)
        parser->nodes[index] = node; // NOLINT(clang-analyzer-core.NullDereference): it has just been grown
    skip_space(parser);
    return true;
}

bool json_parse_outline(struct slice text, unsigned levels, struct json_document *document,
                        struct error *error)
{
    *document = (struct json_document){0};
    if (text.size == 0)
        return error_set(error, "the text is empty");
    if (text.size > UINT32_MAX)
        return error_set(error, "the text is larger than 4 GiB");
    struct parser parser = {.at = text.data, .end = text.data + text.size, .levels = levels, .error = error};
    take_word(&parser, SLICE("\xef\xbb\xbf"));
    parser.start = parser.at;
    bool parsed = parse_value(&parser, 0, 0) &&
                  (parser.at == parser.end || fail(&parser, "unexpected text after the value"));
    *document = (struct json_document){parser.nodes, parser.decoded};
    if (!parsed)
        json_free(document);
    return parsed;
}

bool json_parse(struct slice text, struct json_document *document, struct error *error)
{
    return json_parse_outline(text, UINT_MAX, document, error);
}
