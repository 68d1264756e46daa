#include "core/values.h"

#include <nvtranscode/frame.h>

#include <libavutil/rational.h>

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Reads digits with an optional fraction, and returns what follows them, or NULL. strtod() would follow the locale. */
static const char *read_number(const char *text, double *value)
{
    double digits = 0, scale = 1;
    int count = 0;
    for (; isdigit((unsigned char)*text); count++)
        digits = digits * 10 + (*text++ - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); count++, scale *= 10)
            digits = digits * 10 + (*text++ - '0');
    *value = digits / scale;
    return count > 0 && count <= 30 ? text + strspn(text, " ") : NULL;
}

static const char *read_whole(const char *text, int *value)
{
    double number;
    text = read_number(text + strspn(text, " "), &number);
    if (!text || number > INT_MAX || number != floor(number))
        return NULL;
    *value = (int)number;
    return text;
}

bool nvt_parse_real(const char *text, double *value)
{
    const char *rest = read_number(text + (*text == '-' || *text == '+'), value);
    if (*text == '-')
        *value = -*value;
    return rest && !*rest;
}

bool nvt_parse_int(const char *text, int *value)
{
    double number;
    if (!nvt_parse_real(text, &number) || fabs(number) > INT_MAX || number != floor(number))
        return false;
    *value = (int)number;
    return true;
}

bool nvt_parse_rate(const char *text, int64_t *bits)
{
    static const char prefixes[] = "kmg";
    double number;
    if (!(text = read_number(text, &number)))
        return false;
    const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
    if (prefix) {
        number *= pow(1000, (double)(prefix - prefixes + 1));
        text++;
    }
    if (number > 1e15 || (*text && strcasecmp(text, "bps") != 0 && strcasecmp(text, "bit/s") != 0))
        return false;
    *bits = llround(number);
    return true;
}

/* Times are kept to the microsecond, as they are printed. */
static bool round_time(double *seconds)
{
    *seconds = round(*seconds * 1e6) / 1e6;
    return *seconds < 1e9;
}

bool nvt_parse_time(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 0.001}, {"m", 60}, {"min", 60}, {"h", 3600}};
    if (!(text = read_number(text, seconds)))
        return false;
    for (size_t i = 0; i < sizeof units / sizeof units[0]; i++) {
        if (strcasecmp(text, units[i].name) == 0) {
            *seconds *= units[i].seconds;
            return round_time(seconds);
        }
    }
    for (int colons = 0; *text == ':' && colons < 2; colons++) {
        double part;
        if (*seconds != floor(*seconds) || !(text = read_number(text + 1, &part)) || part >= 60)
            return false;
        *seconds = *seconds * 60 + part;
    }
    return !*text && round_time(seconds);
}

bool nvt_parse_ratio(const char *text, nvt_ratio *ratio)
{
    const char *rest = read_whole(text, &ratio->num);
    if (rest && !*rest) {
        ratio->den = 1;
        return ratio->num > 0;
    }
    if (rest && (*rest == '/' || *rest == ':')) {
        rest = read_whole(rest + 1, &ratio->den);
        return rest && !*rest && ratio->num > 0 && ratio->den > 0;
    }
    double value;
    if (!nvt_parse_real(text, &value) || value < 1e-6 || value > 1e6)
        return false;
    /* 29.97 and its kin are short for a whole number over 1.001. */
    double whole = round(value * 1.001);
    bool television = whole >= 24 && value != floor(value) && fabs(whole / 1.001 - value) < 0.005;
    AVRational exact = television ? (AVRational){(int)whole * 1000, 1001} : av_d2q(value, 1000000);
    *ratio = (nvt_ratio){exact.num, exact.den};
    return true;
}

bool nvt_parse_size(const char *text, nvt_size *size)
{
    int first, second;
    if (!(text = read_whole(text, &first)) || first < 1 || first > NVT_MAX_SIDE)
        return false;
    if (strcasecmp(text, "p") == 0) {
        *size = (nvt_size){.shorter = first};
        return true;
    }
    if (tolower((unsigned char)*text) != 'x' || !(text = read_whole(text + 1, &second)))
        return false;
    *size = (nvt_size){.width = first, .height = second};
    return !*text && second >= 1 && second <= NVT_MAX_SIDE;
}

int nvt_print_real(double value, char *text, size_t size)
{
    long long millionths = llround(fabs(value) * 1e6), fraction = millionths % 1000000;
    const char *sign = value < 0 ? "-" : "";
    if (fraction == 0)
        return snprintf(text, size, "%s%lld", sign, millionths / 1000000);
    int places = 6;
    for (; fraction % 10 == 0; places--)
        fraction /= 10;
    return snprintf(text, size, "%s%lld.%0*lld", sign, millionths / 1000000, places, fraction);
}
