/* A record of the table of jobs, which any user may have written: what is accepted is safe to show. */
#include "fuzz.h"

#include "monitor/job_table.h"

static void check_plain(const char *text, size_t size)
{
    char again[256];
    CHECK(strnlen(text, size) < size);
    nvt_plain_text(again, sizeof again, text);
    CHECK(strcmp(again, text) == 0);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        CHECK(*at >= ' ' && *at != 0x7f && *at < 0xf5);
}

static void check(nvt_job_record *record)
{
    nvt_job_record_seal(record);
    if (!nvt_job_record_accept(record))
        return;
    check_plain(record->name, sizeof record->name);
    CHECK(record->output_count <= NVT_JOB_OUTPUTS);
    for (int i = 0; i < record->output_count; i++) {
        CHECK(record->outputs[i].state < NVT_OUTPUT_STATES);
        check_plain(record->outputs[i].name, sizeof record->outputs[i].name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static nvt_job_record record;
    memset(&record, 0, sizeof record);
    memcpy(record.name, data, size < sizeof record.name ? size : sizeof record.name);
    check(&record);
    fuzz_take(&data, &size, &record, sizeof record);
    check(&record);
    return 0;
}
