/* A ledger's header, then its records, as another user may have written them: sums over them stay within reason. */
#include "fuzz.h"

#include "scheduler/accounting.h"
#include "scheduler/ledger/file.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { HEADER = 16, VALUE_BYTES = 64 * 8 * 512, RECORDS_AT = NVT_LEDGER_HEADER + VALUE_BYTES };

static char folder[] = "/dev/shm/nvt-fuzz-XXXXXX", path[64];
static int file = -1;

static void remove_folder(void)
{
    unlink(path);
    rmdir(folder);
}

/* A lock of the open file, unlike one of the process, looks to the ledger like other processes' that are alive. */
static void start(void)
{
    CHECK(mkdtemp(folder) && setenv("NVT_STATE_DIR", folder, 1) == 0 && nvt_ledger_shared());
    snprintf(path, sizeof path, "%s/ledger", folder);
    atexit(remove_folder);
    file = open(path, O_RDWR);
    struct flock owners = {.l_type = F_WRLCK, .l_start = NVT_FIRST_OWNER, .l_len = 1 << 16};
    CHECK(file >= 0 && fcntl(file, F_OFD_SETLK, &owners) == 0);
}

static void check_header(const uint8_t header[HEADER])
{
    CHECK(ftruncate(file, 0) == 0 && pwrite(file, header, HEADER, 0) == HEADER);
    const char *trouble;
    int fd = nvt_ledger_file_open("ledger", true, &trouble);
    CHECK(fd >= 0 || trouble);
    if (fd >= 0)
        close(fd);
}

/* No search finds a checksum, or the time of day; so the low bits of the check field ask for them to be put right. */
static void write_records(const uint8_t *data, size_t size)
{
    for (off_t at = RECORDS_AT; size > 0; at += sizeof(nvt_record)) {
        nvt_record record;
        fuzz_take(&data, &size, &record, sizeof record);
        if (record.check & 2)
            record.beat = nvt_wall_clock();
        if (record.check & 1)
            nvt_record_seal(&record);
        CHECK(pwrite(file, &record, sizeof record, at) == sizeof record);
    }
}

static void check_sums(const nvt_snapshot *snapshot, const nvt_record *self)
{
    static const nvt_session_limit session_limit = {
        .card_count = 2, .cards = {{1, NVT_CARD_LIMITED, NULL, NULL}, {2, NVT_CARD_UNLIMITED, NULL, NULL}}};
    nvt_queue_state queue_state = nvt_accounting_queue_state(snapshot, &session_limit, self);
    CHECK(queue_state.open <= queue_state.taken && (size_t)queue_state.taken <= snapshot->count &&
          queue_state.promised >= 0);
    CHECK(queue_state.last_ticket >= 0 && queue_state.last_ticket < INT64_MAX - 1);
    nvt_work work = nvt_accounting_work(snapshot, NVT_RESOURCE_NVENC, 1, self);
    CHECK(isfinite(work.load) && work.live_load >= 0 && work.live_load <= work.load && isfinite(work.correction));
    char holders[120];
    CHECK(nvt_accounting_holders(snapshot, &session_limit, self, holders, sizeof holders) == queue_state.taken);
    for (const char *c = holders; *c; c++)
        CHECK(*c >= ' ' && *c <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (file < 0)
        start();
    uint8_t header[HEADER];
    fuzz_take(&data, &size, header, sizeof header);
    check_header(header);

    /* A note is kept whatever its bucket held before. */
    int64_t key = 1, kv_entry = 0;
    CHECK(pwrite(file, data, size, NVT_LEDGER_HEADER) == (ssize_t)size);
    nvt_ledger_load_value(key, &kv_entry, sizeof kv_entry);
    nvt_ledger_store_value(key, &key, sizeof key);
    CHECK(nvt_ledger_load_value(key, &kv_entry, sizeof kv_entry) && kv_entry == key);

    write_records(data, size);
    nvt_snapshot snapshot = {0};
    CHECK(nvt_ledger_read(&snapshot) && nvt_ledger_shared());
    check_sums(&snapshot, NULL);
    if (snapshot.count > 0)
        check_sums(&snapshot, &snapshot.rows[0].record);
    nvt_snapshot_free(&snapshot);
    return 0;
}
