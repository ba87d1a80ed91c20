/*
 * The module "icu", on which Intl is built. Each `open...` gives a handle, which is the address of ICU's
 * object. intl_options.js keeps one for each distinct set of options, so none is ever closed.
 */
#include "guest/runtime/javascript/host.h"

#include <stdlib.h>
#include <unicode/ubrk.h>
#include <unicode/ucol.h>
#include <unicode/ucurr.h>
#include <unicode/udat.h>
#include <unicode/udatpg.h>
#include <unicode/uldnames.h>
#include <unicode/ulistformatter.h>
#include <unicode/unumberformatter.h>
#include <unicode/upluralrules.h>
#include <unicode/ureldatefmt.h>
#include <unicode/ustring.h>

enum {
    TEXT_MOST = 1024
};
#define BEFORE_ALL_DATES (-8.64e15) /* JavaScript's calendar is Gregorian throughout */

struct utf16 {
    UChar *units;
    int32_t count;
};

static struct utf16 utf16_of(JSContext *context, JSValueConst value, UErrorCode *status)
{
    BYTES(bytes, value);
    struct utf16 text = {bytes.text ? malloc((bytes.slice.size + 1) * sizeof(UChar)) : NULL, 0};
    int32_t size = (int32_t)bytes.slice.size;
    if (text.units)
        u_strFromUTF8WithSub(text.units, size + 1, &text.count, bytes.text, size, 0xfffd, NULL, status);
    else
        *status = U_MEMORY_ALLOCATION_ERROR;
    return text; // NOLINT(clang-analyzer-unix.Malloc): it does not follow the cleanup attribute
}

static void utf16_free(struct utf16 *text)
{
    free(text->units);
}

/* As everywhere in ICU, a step does nothing once `status` holds a failure. */
#define UTF16(name, value) \
    __attribute__((cleanup(utf16_free))) struct utf16 name = utf16_of(context, value, &status)

static JSValue failure(JSContext *context, UErrorCode status)
{
    return JS_ThrowRangeError(context, "Intl cannot use this locale, option or value (%s)",
                              u_errorName(status));
}

static JSValue string_of(JSContext *context, const UChar *units, int32_t count, UErrorCode status)
{
    int32_t size = 0;
    char *text = U_SUCCESS(status) ? malloc(3 * (size_t)count + 1) : NULL;
    if (text)
        u_strToUTF8WithSub(text, 3 * count + 1, &size, units, count, 0xfffd, NULL, &status);
    JSValue string = text ? JS_NewStringLen(context, text, (size_t)size) : failure(context, status);
    free(text);
    return string;
}

static JSValue handle_of(JSContext *context, const void *object, UErrorCode status)
{
    return U_SUCCESS(status) ? JS_NewInt64(context, (intptr_t)object) : failure(context, status);
}

static double number_in(JSContext *context, JSValueConst value)
{
    double number = 0;
    JS_ToFloat64(context, &number, value);
    return number;
}

#define NUMBER(index) number_in(context, argv[index])
#define INTEGER(index) ((int)NUMBER(index))
#define HANDLE ((void *)(intptr_t)NUMBER(0))

/* Adds the kind, start and end of each field to `array`, and closes `fields`. */
static void list_fields(JSContext *context, UFieldPositionIterator *fields, JSValueConst array)
{
    uint32_t count = 0;
    for (int32_t field[3]; fields && (field[0] = ufieldpositer_next(fields, field + 1, field + 2)) >= 0;) {
        for (size_t i = 0; i < COUNT_OF(field); i++)
            JS_SetPropertyUint32(context, array, count++, JS_NewInt32(context, field[i]));
    }
    ufieldpositer_close(fields);
}

/* localeId(BCP 47 tag) */
NATIVE(native_locale_id)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(tag, argv[0]);
    char id[ULOC_FULLNAME_CAPACITY + 1] = "";
    int32_t parsed = 0;
    uloc_setDefault("en_US", &status); /* for a language that ICU lacks */
    if (tag.text)
        uloc_forLanguageTag(tag.text, id, ULOC_FULLNAME_CAPACITY, &parsed, &status);
    if (!parsed || (size_t)parsed != tag.slice.size || U_FAILURE(status))
        return JS_ThrowRangeError(context, "Incorrect locale information provided");
    return JS_NewString(context, id);
}

/* openNumber(locale, skeleton) */
NATIVE(native_open_number)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UTF16(skeleton, argv[1]);
    const void *format = unumf_openForSkeletonAndLocale(skeleton.units, skeleton.count, locale.text, &status);
    return handle_of(context, format, status);
}

/* formatNumber(handle, a number or its digits, an array for the fields or undefined) */
NATIVE(native_format_number)
{
    UErrorCode status = U_ZERO_ERROR;
    UFormattedNumber *result = unumf_openResult(&status);
    if (JS_IsString(argv[1])) {
        BYTES(digits, argv[1]);
        unumf_formatDecimal(HANDLE, digits.text, (int32_t)digits.slice.size, result, &status);
    } else {
        unumf_formatDouble(HANDLE, NUMBER(1), result, &status);
    }
    if (JS_IsObject(argv[2])) {
        UFieldPositionIterator *fields = ufieldpositer_open(&status);
        unumf_resultGetAllFieldPositions(result, fields, &status);
        list_fields(context, fields, argv[2]);
    }
    int32_t count = 0;
    const UChar *units = ufmtval_getString(unumf_resultAsValue(result, &status), &count, &status);
    JSValue text = string_of(context, units, count, status);
    unumf_closeResult(result);
    return text;
}

/* currencyDigits(ISO code) */
NATIVE(native_currency_digits)
{
    UErrorCode status = U_ZERO_ERROR;
    UTF16(code, argv[0]);
    return JS_NewInt32(context, ucurr_getDefaultFractionDigits(code.units, &status));
}

/* datePattern(locale, skeleton) */
NATIVE(native_date_pattern)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UTF16(skeleton, argv[1]);
    UChar pattern[TEXT_MOST];
    UDateTimePatternGenerator *generator = udatpg_open(locale.text, &status);
    int32_t count =
        U_FAILURE(status)
            ? 0
            : udatpg_getBestPatternWithOptions(generator, skeleton.units, skeleton.count,
                                               UDATPG_MATCH_HOUR_FIELD_LENGTH, pattern, TEXT_MOST, &status);
    udatpg_close(generator);
    return string_of(context, pattern, count, status);
}

/* stylePattern(locale, date style, time style), with the values of UDateFormatStyle */
NATIVE(native_style_pattern)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UChar pattern[TEXT_MOST];
    UDateFormat *format = udat_open(INTEGER(2), INTEGER(1), locale.text, u"UTC", -1, NULL, 0, &status);
    int32_t count = udat_toPattern(format, false, pattern, TEXT_MOST, &status);
    udat_close(format);
    return string_of(context, pattern, count, status);
}

/* openDate(locale, zone, pattern) */
NATIVE(native_open_date)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UTF16(zone, argv[1]);
    UTF16(pattern, argv[2]);
    UDateFormat *format = udat_open(UDAT_PATTERN, UDAT_PATTERN, locale.text, zone.units, zone.count,
                                    pattern.units, pattern.count, &status);
    UErrorCode other_calendar = status;
    if (format)
        ucal_setGregorianChange((UCalendar *)udat_getCalendar(format), BEFORE_ALL_DATES, &other_calendar);
    return handle_of(context, format, status);
}

/* dateOffset(handle, time) gives the zone's offset then, in milliseconds. */
NATIVE(native_date_offset)
{
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *calendar = (UCalendar *)udat_getCalendar(HANDLE);
    ucal_setMillis(calendar, NUMBER(1), &status);
    int32_t standard = ucal_get(calendar, UCAL_ZONE_OFFSET, &status);
    return JS_NewInt32(context, standard + ucal_get(calendar, UCAL_DST_OFFSET, &status));
}

/* formatDate(handle, time, an array for the fields or undefined) */
NATIVE(native_format_date)
{
    UErrorCode status = U_ZERO_ERROR;
    UChar text[TEXT_MOST];
    UFieldPositionIterator *fields = JS_IsObject(argv[2]) ? ufieldpositer_open(&status) : NULL;
    int32_t count = udat_formatForFields(HANDLE, NUMBER(1), text, TEXT_MOST, fields, &status);
    list_fields(context, fields, argv[2]);
    return string_of(context, text, count, status);
}

/* openCollator(locale, whose keywords are the options) */
NATIVE(native_open_collator)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    const void *collator = ucol_open(locale.text, &status);
    return handle_of(context, collator, status);
}

/* compare(handle, string, string) */
NATIVE(native_compare)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(a, argv[1]);
    BYTES(b, argv[2]);
    if (!a.text || !b.text)
        return JS_EXCEPTION;
    return JS_NewInt32(context, ucol_strcollUTF8(HANDLE, a.text, (int32_t)a.slice.size, b.text,
                                                 (int32_t)b.slice.size, &status));
}

/* plural(locale, UPluralType, number) */
NATIVE(native_plural)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UChar text[TEXT_MOST];
    UPluralRules *rules = uplrules_openForType(locale.text, INTEGER(1), &status);
    int32_t count = uplrules_select(rules, NUMBER(2), text, TEXT_MOST, &status);
    uplrules_close(rules);
    return string_of(context, text, count, status);
}

/*
 * formatRelative(locale, UDateRelativeDateTimeFormatterStyle, URelativeDateTimeUnit, number, always numeric)
 */
NATIVE(native_format_relative)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UChar text[TEXT_MOST];
    URelativeDateTimeFormatter *format =
        ureldatefmt_open(locale.text, NULL, INTEGER(1), UDISPCTX_CAPITALIZATION_NONE, &status);
    int32_t count = (INTEGER(4) ? ureldatefmt_formatNumeric : ureldatefmt_format)(
        format, NUMBER(3), INTEGER(2), text, TEXT_MOST, &status);
    ureldatefmt_close(format);
    return string_of(context, text, count, status);
}

/* listPattern(locale, UListFormatterType, UListFormatterWidth, count) joins that many NULs, up to four. */
NATIVE(native_list_pattern)
{
    static const UChar *const items[] = {u"\0", u"\0", u"\0", u"\0"};
    static const int32_t sizes[] = {1, 1, 1, 1};
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UChar text[TEXT_MOST];
    UListFormatter *format = ulistfmt_openForType(locale.text, INTEGER(1), INTEGER(2), &status);
    int32_t count = ulistfmt_format(format, items, sizes, INTEGER(3), text, TEXT_MOST, &status);
    ulistfmt_close(format);
    return string_of(context, text, count, status);
}

/* displayName(locale, "language", "region" or "currency", code) */
NATIVE(native_display_name)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    BYTES(kind, argv[1]);
    BYTES(code, argv[2]);
    if (!kind.text || !code.text)
        return JS_EXCEPTION;
    UChar text[TEXT_MOST];
    ULocaleDisplayNames *names = uldn_open(locale.text, ULDN_DIALECT_NAMES, &status);
    int32_t count = kind.text[0] == 'l' ? uldn_localeDisplayName(names, code.text, text, TEXT_MOST, &status)
                    : kind.text[0] == 'r'
                        ? uldn_regionDisplayName(names, code.text, text, TEXT_MOST, &status)
                        : uldn_keyValueDisplayName(names, kind.text, code.text, text, TEXT_MOST, &status);
    uldn_close(names);
    return string_of(context, text, count, status);
}

/* segments(locale, UBreakIteratorType, string) gives the end and the rule status of each. */
NATIVE(native_segments)
{
    UErrorCode status = U_ZERO_ERROR;
    BYTES(locale, argv[0]);
    UTF16(text, argv[2]);
    UBreakIterator *breaks = ubrk_open(INTEGER(1), locale.text, text.units, text.count, &status);
    if (U_FAILURE(status))
        return failure(context, status);
    JSValue array = JS_NewArray(context);
    uint32_t count = 0;
    for (int32_t end; (end = ubrk_next(breaks)) != UBRK_DONE;) {
        JS_SetPropertyUint32(context, array, count++, JS_NewInt32(context, end));
        JS_SetPropertyUint32(context, array, count++, JS_NewInt32(context, ubrk_getRuleStatus(breaks)));
    }
    ubrk_close(breaks);
    return array;
}

static const JSCFunctionListEntry natives[] = {
    JS_CFUNC_DEF("localeId", 1, native_locale_id),
    JS_CFUNC_DEF("openNumber", 2, native_open_number),
    JS_CFUNC_DEF("formatNumber", 3, native_format_number),
    JS_CFUNC_DEF("currencyDigits", 1, native_currency_digits),
    JS_CFUNC_DEF("datePattern", 2, native_date_pattern),
    JS_CFUNC_DEF("stylePattern", 3, native_style_pattern),
    JS_CFUNC_DEF("openDate", 3, native_open_date),
    JS_CFUNC_DEF("dateOffset", 2, native_date_offset),
    JS_CFUNC_DEF("formatDate", 3, native_format_date),
    JS_CFUNC_DEF("openCollator", 1, native_open_collator),
    JS_CFUNC_DEF("compare", 3, native_compare),
    JS_CFUNC_DEF("plural", 3, native_plural),
    JS_CFUNC_DEF("formatRelative", 5, native_format_relative),
    JS_CFUNC_DEF("listPattern", 4, native_list_pattern),
    JS_CFUNC_DEF("displayName", 3, native_display_name),
    JS_CFUNC_DEF("segments", 3, native_segments),
};

const struct native_module icu_module = {"icu", natives, COUNT_OF(natives)};
