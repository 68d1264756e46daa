/** @file
 *  What the fuzz targets share. Each defines LLVMFuzzerTestOneInput(), and aborts where a promise is broken. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <nvtranscode/base.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))

/** The input as a string, for the caller to free. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    CHECK(text);
    return text;
}

/** Takes @p count bytes off the input's front; zeros once it has run out. */
static inline void fuzz_take(const uint8_t **data, size_t *size, void *to, size_t count)
{
    size_t taken = count < *size ? count : *size;
    memset(to, 0, count);
    memcpy(to, *data, taken);
    *data += taken;
    *size -= taken;
}

/** Whether a call succeeded. If not, it must have said why. */
static inline bool fuzz_ok(nvt_status status, const nvt_error *err)
{
    CHECK(status == NVT_OK || (status < 0 && err->status == status && err->message[0]));
    return status == NVT_OK;
}

#endif
