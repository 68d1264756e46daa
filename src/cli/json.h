/** @file
 *  Writes JSON, one top-level value to a line. Start with: json out = {.file = stdout};
 *  @p key is the member's name inside an object, and NULL elsewhere. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct json {
    FILE *file;
    int depth;
    bool follows; /* a comma comes before the next value */
} json;

void json_begin_object(json *out, const char *key);
void json_end_object(json *out);
void json_begin_array(json *out, const char *key);
void json_end_array(json *out);

/** NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void json_string(json *out, const char *key, const char *value);
void json_int(json *out, const char *key, int64_t value);
/** Three decimals; null if it is not finite. */
void json_real(json *out, const char *key, double value);
void json_bool(json *out, const char *key, bool value);
void json_null(json *out, const char *key);

#endif
