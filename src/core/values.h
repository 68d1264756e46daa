/** @file
 *  Options' values as text. The parsers take the whole string, ignore the locale, and return false if it is wrong. */
#ifndef NVT_CORE_VALUES_H
#define NVT_CORE_VALUES_H

#include "core/settings.h"

bool nvt_parse_int(const char *text, int *value);
bool nvt_parse_real(const char *text, double *value);
bool nvt_parse_rate(const char *text, int64_t *bits);     /* 5M, 2500k, 64000 */
bool nvt_parse_time(const char *text, double *seconds);   /* 90, 1.5s, 200ms, 2m, 1h, 1:30, 1:02:03.5 */
bool nvt_parse_ratio(const char *text, nvt_ratio *ratio); /* 25, 29.97, 30000/1001, 4:3 */
bool nvt_parse_size(const char *text, nvt_size *size);    /* 1280x720, 720p */

/** Up to six decimals, with a point in any locale. Returns what snprintf() does. */
int nvt_print_real(double value, char *text, size_t size);

#endif
