#include "backend/select.h"

#include "core/error.h"
#include "core/log.h"

#include <string.h>

/* What the back ends tried so far have said. */
typedef struct refusals {
    nvt_error all;                  /* their reasons in a row, with the status that the request would end with */
    const nvt_registry_entry *full; /* the first that could serve but has no room now, or NULL */
} refusals;

static bool is_chosen(const nvt_settings *wanted, const nvt_registry_entry *entry)
{
    return wanted->backend == NVT_BACKEND_AUTO ? entry->automatic : wanted->backend == entry->id;
}

static bool stands_in(const nvt_settings *wanted, const nvt_registry_entry *entry)
{
    return entry->stands_in != NVT_FULL_FAIL && entry->stands_in == wanted->when_full;
}

bool nvt_backend_allowed(const nvt_settings *wanted, const nvt_registry_entry *entry)
{
    return is_chosen(wanted, entry) || (wanted->backend != NVT_BACKEND_SOFTWARE && stands_in(wanted, entry));
}

static bool may_try(const nvt_settings *wanted, const nvt_registry_entry *entry, const refusals *so_far)
{
    if (so_far->all.status != NVT_OK && wanted->motion_only)
        return false;
    return so_far->full ? stands_in(wanted, entry) : is_chosen(wanted, entry);
}

/* Under when-full=cuda nothing stands in for the CUDA cores themselves, so the request waits for them. */
static int when_full_at(const nvt_settings *wanted, const nvt_registry_entry *entry)
{
    return wanted->when_full == NVT_FULL_CUDA && entry->stands_in == NVT_FULL_CUDA ? NVT_FULL_WAIT : wanted->when_full;
}

static nvt_status attempt(const nvt_selection *selection, const nvt_registry_entry *entry, int when_full,
                          nvt_error *err)
{
    const nvt_backend *backend;
    nvt_status status = entry->load(&backend, err);
    return status == NVT_OK ? selection->open(selection->user, backend, when_full, err) : status;
}

static void add_refusal(refusals *so_far, const nvt_registry_entry *entry, const nvt_error *cause)
{
    nvt_error before = so_far->all;
    if (before.status == NVT_OK)
        so_far->all = *cause;
    else if (so_far->full) /* which is the cause that the caller can wait out */
        nvt_set_error(&so_far->all, before.status, "%s. The %s back end cannot stand in: %s", before.message,
                      nvt_backend_name(entry->id), cause->message);
    else if (!strstr(before.message, cause->message))
        nvt_set_error(&so_far->all, cause->status, "%s. The %s back end cannot do it either: %s", before.message,
                      nvt_backend_name(entry->id), cause->message);
    if (!so_far->full && (cause->status == NVT_ERR_SESSION_LIMIT || cause->status == NVT_ERR_OVERLOADED))
        so_far->full = entry;
}

static void announce(const nvt_settings *wanted, const nvt_registry_entry *entry, const refusals *so_far,
                     nvt_error *fallback)
{
    if (so_far->all.status == NVT_OK)
        return;
    if (entry->id == NVT_BACKEND_SOFTWARE) {
        *fallback = so_far->all;
        nvt_log(NVT_LOG_NOTICE, "encoding in software: %s", fallback->message);
    } else if (entry->id != wanted->announced_backend) {
        nvt_log(so_far->full ? NVT_LOG_NOTICE : NVT_LOG_INFO, "encoding with the %s back end: %s",
                nvt_backend_name(entry->id), so_far->all.message);
    }
}

nvt_status nvt_backend_select(const nvt_selection *selection, nvt_error *fallback, nvt_error *err)
{
    const nvt_settings *wanted = selection->wanted;
    refusals so_far = {0};
    *fallback = (nvt_error){0};
    for (const nvt_registry_entry *entry = selection->registry; entry->load; entry++) {
        if (!may_try(wanted, entry, &so_far))
            continue;
        nvt_error cause;
        nvt_status status =
            attempt(selection, entry, so_far.full ? NVT_FULL_FAIL : when_full_at(wanted, entry), &cause);
        if (status == NVT_OK) {
            announce(wanted, entry, &so_far, fallback);
            return NVT_OK;
        }
        if (status == NVT_ERR_CANCELLED || status == NVT_ERR_INVALID)
            return nvt_pass_error(err, &cause);
        add_refusal(&so_far, entry, &cause);
    }
    if (so_far.full && when_full_at(wanted, so_far.full) == NVT_FULL_CUDA) {
        nvt_log(NVT_LOG_INFO, "%s", so_far.all.message);
        return attempt(selection, so_far.full, NVT_FULL_WAIT, err);
    }
    if (so_far.all.status == NVT_OK)
        return nvt_backend_find(wanted->backend, &(const nvt_backend *){NULL}, err);
    return nvt_pass_error(err, &so_far.all);
}
