#include "transcode/workdir/shard.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SHARDS = 10000 };

nvt_status nvt_shard_parse(const char *text, nvt_shard *shard, nvt_error *err)
{
    *shard = (nvt_shard){0};
    if (!*text)
        return NVT_OK;
    size_t first = strspn(text, "0123456789"), second = text[first] == '/' ? strspn(text + first + 1, "0123456789") : 0;
    if (first >= 1 && first <= 5 && second >= 1 && second <= 5 && !text[first + 1 + second])
        *shard = (nvt_shard){(int)strtol(text, NULL, 10), (int)strtol(text + first + 1, NULL, 10)};
    if (shard->index < shard->count && shard->count <= MAX_SHARDS)
        return NVT_OK;
    return nvt_fail(err, NVT_ERR_INVALID,
                    "shard=%.40s is not a share; write I/N, with I from 0 to N-1 and N up to %d, such as 0/4", text,
                    MAX_SHARDS);
}
