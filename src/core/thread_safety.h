/** @file
 *  Clang's checks of locking, which scripts/lint runs. In C an attribute cannot name a sibling field, so a kind of lock
 *  is stood for by one nvt_lock_kind, declared and never defined. That suits locks of which a thread holds one at most.
 */
#ifndef NVT_CORE_THREAD_SAFETY_H
#define NVT_CORE_THREAD_SAFETY_H

#ifdef __clang__
#define NVT_THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define NVT_THREAD_SAFETY(attribute)
#endif

typedef struct NVT_THREAD_SAFETY(capability("mutex")) nvt_lock_kind {
    char unused;
} nvt_lock_kind;

#define NVT_GUARDED_BY(kind) NVT_THREAD_SAFETY(guarded_by(kind))
#define NVT_REQUIRES(kind) NVT_THREAD_SAFETY(requires_capability(kind))
#define NVT_ACQUIRES(kind) NVT_THREAD_SAFETY(acquire_capability(kind))
#define NVT_RELEASES(kind) NVT_THREAD_SAFETY(release_capability(kind))
/** For the functions that take and release the mutex itself, and for those that have an object to themselves. */
#define NVT_UNCHECKED_LOCKING NVT_THREAD_SAFETY(no_thread_safety_analysis)

#endif
