/* What the sanitizers must be told about GLib, which is not built with them. */
#include "rig.h"

#include <dlfcn.h>

#define VISIBLE __attribute__((visibility("default")))

#ifdef __SANITIZE_ADDRESS__

#include <sanitizer/lsan_interface.h>

void rig_allow_leaks(bool allowed)
{
    (allowed ? __lsan_disable : __lsan_enable)();
}

/* GLib abandons its first table of quarks on purpose when it outgrows it. A pointer keeps that from being a leak. */
VISIBLE void __sanitizer_malloc_hook(const volatile void *block, size_t size);

__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_malloc_hook(const volatile void *block,
                                                                                  size_t size)
{
    static const volatile void *volatile first_of_that_size[4];
    static size_t count;
    if (size == 2048 * sizeof(char *) && count < G_N_ELEMENTS(first_of_that_size))
        first_of_that_size[count++ % G_N_ELEMENTS(first_of_that_size)] = block;
}

#else

void rig_allow_leaks(bool allowed)
{
    (void)allowed;
}

#endif

#ifdef __SANITIZE_THREAD__

#include <sanitizer/tsan_interface.h>

/* GLib hands blocks from thread to thread by atomics that cannot be seen, so a block's birth and death prove nothing.
 */
#define CALL(name) "race_top:interceptor_" #name "$\nrace_top:^" #name "$\n"
VISIBLE const char *__tsan_default_suppressions(void);

const char *__tsan_default_suppressions(void)
{
    return CALL(malloc) CALL(calloc) CALL(realloc) CALL(posix_memalign) CALL(free) CALL(pthread_mutex_init)
        CALL(pthread_mutex_destroy);
}

/* GLib's locks are bare futexes, so the order that they give has to be declared. */
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

VISIBLE void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

VISIBLE void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

VISIBLE void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

#endif
