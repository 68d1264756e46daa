#include "report.h"

#include "report_json.h"
#include "terminal.h"
#include "watchdog.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

typedef struct word {
    char text[32];
} word;

static word time_word(double seconds)
{
    word time;
    int whole = seconds > 0 && seconds < 1e9 ? (int)(seconds + 0.5) : 0;
    if (whole >= 3600)
        snprintf(time.text, sizeof time.text, "%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
    else
        snprintf(time.text, sizeof time.text, "%d:%02d", whole / 60, whole % 60);
    return time;
}

static word size_word(int64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    double amount = (double)bytes / 1000;
    int unit = 0;
    for (; amount >= 1000 && unit < 3; unit++)
        amount /= 1000;
    word size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0, amount, units[unit]);
    return size;
}

static void show_progress(const reporter *shown, const nvt_report *report)
{
    double speed = report->elapsed > 0 ? report->position / report->elapsed : 0;
    char done[96], left[48] = "", line[512];
    if (report->duration > 0) {
        double part = report->position / report->duration;
        snprintf(done, sizeof done, "%2d%%  %s of %s", part > 0 ? (int)(100 * (part < 0.99 ? part : 0.99)) : 0,
                 time_word(report->position).text, time_word(report->duration).text);
        if (speed > 0)
            snprintf(left, sizeof left, "  %s left", time_word((report->duration - report->position) / speed).text);
    } else {
        snprintf(done, sizeof done, "%s", time_word(report->position).text);
    }
    const char *slash = strrchr(report->input, '/');
    snprintf(line, sizeof line, "%s  %.0f fps  %.1fx%s  %s  %s", done, report->fps, speed, left,
             size_word(report->bytes).text,
             !shown->folder ? ""
             : slash        ? slash + 1
                            : report->input);
    terminal_progress(line);
}

/* Each file that was encoded also gets a last line. */
static void show_progress_json(reporter *shown, const nvt_report *report)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (report->finished ? !report->frames : now < shown->next_json)
        return;
    shown->next_json = now + 0.95; /* reports come a few times a second */
    flockfile(stderr);
    write_progress_json(stderr, report);
    funlockfile(stderr);
}

static bool is_copy(const nvt_report *report)
{
    return report->status == NVT_OK && strcmp(report->backend, "copy") == 0;
}

static void show_result(const reporter *shown, const nvt_report *report)
{
    if (report->status == NVT_DAMAGED || (shown->folder && report->status < 0 && report->status != NVT_ERR_CANCELLED)) {
        bool named = !shown->folder || strstr(report->message, report->input);
        terminal_error("%s%s%s", named ? "" : report->input, named ? "" : ": ", report->message);
    }
    if (report->status < 0 || (report->skipped && !shown->dry_run))
        return;
    if (report->skipped)
        terminal_notice("would keep %s, which is there already", report->output);
    else if (shown->dry_run)
        terminal_notice("%s", report->message);
    else if (is_copy(report))
        terminal_notice("copied %s: %s", report->output, size_word(report->bytes).text);
    else if (shown->folder || terminal_is_interactive())
        terminal_notice("wrote %s: %s, %" PRId64 " frames in %.1f s (%.0f fps, %s)", report->output,
                        size_word(report->bytes).text, report->frames, report->elapsed, report->fps, report->backend);
}

void report_show(void *user, const nvt_report *report)
{
    reporter *shown = user;
    watchdog_report(report);
    if (shown->progress_json)
        show_progress_json(shown, report);
    if (!report->finished) {
        if (shown->progress_line)
            show_progress(shown, report);
        return;
    }
    terminal_progress("");
    shown->finished++;
    shown->skipped += report->skipped;
    shown->failed += report->status < 0;
    shown->copied += is_copy(report);
    struct stat input;
    if (shown->folder && report->status >= 0 && !report->skipped && stat(report->input, &input) == 0) {
        shown->read += input.st_size;
        shown->written += report->bytes;
    }
    show_result(shown, report);
    if (shown->json)
        write_report_json(stdout, report);
}

static void show_totals(const reporter *shown)
{
    char copied[32] = "";
    if (shown->copied)
        snprintf(copied, sizeof copied, ", %d %s", shown->copied, shown->dry_run ? "to copy" : "copied");
    int64_t saved = shown->read - shown->written;
    if (shown->read > 0 && !shown->dry_run)
        terminal_notice("%s became %s, which is %s %s", size_word(shown->read).text, size_word(shown->written).text,
                        size_word(saved < 0 ? -saved : saved).text, saved < 0 ? "more" : "saved");
    terminal_notice("%d %s%s, %d there already", shown->finished - shown->skipped - shown->failed - shown->copied,
                    shown->dry_run ? "to write" : "written", copied, shown->skipped);
}

void report_end(const reporter *shown, nvt_status status, const nvt_error *err)
{
    terminal_progress("");
    if (shown->folder && shown->finished > 0)
        show_totals(shown);
    if (status == NVT_ERR_CANCELLED)
        terminal_notice("%s", err->message);
    else if (status < 0)
        terminal_error("%s", err->message);
    if (status < 0 && shown->json && shown->finished == 0)
        write_report_json(stdout, &(nvt_report){.status = status, .message = err->message, .gpu = -1});
}
