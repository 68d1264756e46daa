/** @file
 *  The back ends that this build has, in order of preference. Safe from any thread. */
#ifndef NVT_BACKEND_REGISTRY_H
#define NVT_BACKEND_REGISTRY_H

#include "backend/backend.h"

typedef struct nvt_registry_entry {
    int id;         /* NVT_BACKEND_… */
    bool automatic; /* backend=auto may choose it */
    int stands_in;  /* the when-full value that sends a request here, or NVT_FULL_FAIL for none */
    /** The back end, or why this machine cannot have it. */
    nvt_status (*load)(const nvt_backend **backend, nvt_error *err);
} nvt_registry_entry;

/** Ends with an entry whose load is NULL. */
extern const nvt_registry_entry nvt_registry[];

/** Whether backend=auto may choose the one with that NVT_BACKEND_ id. */
bool nvt_backend_automatic(int id);

/** The back end with that NVT_BACKEND_ id, which is not auto; or why this machine cannot have it. */
nvt_status nvt_backend_find(int id, const nvt_backend **backend, nvt_error *err);

#endif
