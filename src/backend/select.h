/** @file
 *  Which back end serves a request, by its options backend, when-full and gpu. Safe from any thread. */
#ifndef NVT_BACKEND_SELECT_H
#define NVT_BACKEND_SELECT_H

#include "backend/registry.h"

typedef struct nvt_selection {
    const nvt_registry_entry *registry;
    const nvt_settings *wanted;
    /** Opens the request's sessions on one back end, or none of them. @p when_full is nvt_admission's. */
    nvt_status (*open)(void *user, const nvt_backend *backend, int when_full, nvt_error *err);
    void *user;
} nvt_selection;

/** Tries the back ends that the request allows, in the registry's order, and logs why it passed any over.
 *  @param fallback why software serves in place of a GPU; its status is NVT_OK if it does not. */
nvt_status nvt_backend_select(const nvt_selection *selection, nvt_error *fallback, nvt_error *err);

/** Whether a request could end up on this back end, as its choice or as a stand-in. */
bool nvt_backend_allowed(const nvt_settings *wanted, const nvt_registry_entry *entry);

#endif
